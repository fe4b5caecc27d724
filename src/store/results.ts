import { canonicalJson, digest } from "../protocol/canonical.ts";
import { BulldogError } from "../protocol/errors.ts";
import type { CompleteRunInput } from "../protocol/port.ts";
import { appendControlEvents } from "./allocator.ts";
import { lockBoundRun, ownedBy, type RunBinding } from "./rows.ts";
import { type Db, escapeId } from "./tables.ts";

const optionalId = (id: string | undefined): string | null => (id === undefined ? null : escapeId(id));

/**
 * Stores a run's result with the coordinator that will finalize it, and returns the issue's id. The same
 * content again is a repeat whatever keys it comes with; other content is a conflict.
 */
export async function completeRun(db: Db, binding: RunBinding, input: CompleteRunInput): Promise<string> {
  const { result, callerResultId, callerDedupeKey, ...completion } = input;
  if (result && result.reportedWorkDisposition !== input.terminal.reportedWorkDisposition) {
    throw new BulldogError(
      "native_finalization_invalid",
      "The terminal state and the result report different dispositions.",
    );
  }
  const [resultDigest, fingerprint] = await Promise.all([
    digest(result),
    digest({ runId: binding.runId, result, completion }),
  ]);
  return db.transaction().execute(async (tx) => {
    const run = await lockBoundRun(tx, binding);
    const earlier = await tx
      .selectFrom("native_run_finalizations")
      .select("fingerprint")
      .where("run_id", "=", run.id)
      .executeTakeFirst();
    if (earlier?.fingerprint === fingerprint) return run.issue_id;
    if (earlier)
      throw new BulldogError("structured_result_replay_conflict", "The run was already completed with other content.");

    const resultId = result && crypto.randomUUID();
    if (resultId) {
      await tx
        .insertInto("native_run_results")
        .values({
          ...ownedBy(run),
          id: resultId,
          run_id: run.id,
          turn_id: optionalId(input.turnId),
          contract_id: run.contract_id as string,
          caller_result_id: optionalId(callerResultId),
          caller_dedupe_key: optionalId(callerDedupeKey),
          server_fingerprint: fingerprint,
          result_json: canonicalJson(result),
          canonical_sha256: resultDigest,
        })
        .execute();
      await appendControlEvents(tx, run.id, [{ eventType: "run.result.accepted", payload: { resultId } }]);
    }
    await tx
      .insertInto("native_run_finalizations")
      .values({
        ...ownedBy(run),
        run_id: run.id,
        phase: "observed",
        completion_json: canonicalJson(completion),
        fingerprint,
        result_id: resultId,
      })
      .execute();
    return run.issue_id;
  });
}
