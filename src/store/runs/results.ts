// Intake. A result that is accepted is safe to assess, and nothing more.

import * as z from "zod";
import { attentionHints } from "../../protocol/attention.ts";
import { canonicalJson, digest } from "../../protocol/canonical.ts";
import { BulldogError, type Failure } from "../../protocol/errors.ts";
import { describeInvalid } from "../../protocol/invalid.ts";
import { type CompleteRunInput, completeRunInput, failedCompletion } from "../../protocol/port.ts";
import { agrees, CONTRADICTION, RESULT_CONFLICT } from "../../protocol/port-rules.ts";
import { type RunResult, runResult } from "../../protocol/prp/result.ts";
import { abandonRun, findFinalization } from "../decisions/finalizations.ts";
import { parkAccount } from "../dispatch/accounts.ts";
import { loadContract } from "../issues/contracts.ts";
import { lockBoundRun, ownedBy, type RunBinding } from "../rows.ts";
import { type Db, escapeId, type Row } from "../tables.ts";
import { appendControlEvents } from "./allocator.ts";

const optionalId = (id: string | undefined): string | null => (id === undefined ? null : escapeId(id));
const envelope = completeRunInput.extend({ result: z.unknown() });

interface Submission extends Omit<CompleteRunInput, "result"> {
  /** As it was sent. */
  sent: unknown;
  result: RunResult | null;
  /** Why the runner's own account of the run cannot be used. */
  invalid?: Failure;
  rejection?: Failure;
}

/** Keeps whatever part of a completion can be read. */
function read(given: unknown): Submission {
  const sent: unknown = Object(given).result ?? null;
  const [report, { data, error }] = [runResult.nullable().safeParse(sent), envelope.safeParse(given)];
  const result = report.data ?? null;
  const rejection = report.error && {
    code: "native_input_invalid",
    message: `The agent's report is malformed: ${describeInvalid(report.error)}`,
  };
  if (data && agrees(result, data.terminal)) return { ...data, sent, result, rejection };
  const invalid = {
    code: Object(given).terminal ? "native_finalization_invalid" : "native_finalization_missing",
    message: error ? `The runner's account of the run is malformed: ${describeInvalid(error)}` : CONTRADICTION,
  };
  return { ...failedCompletion(invalid), sent, result, invalid, rejection };
}

/** Another company's agent gets the same refusal as none at all, which reveals nothing. */
async function vet(tx: Db, run: Row<"runs">, result: RunResult): Promise<Failure | undefined> {
  const { revision } = await loadContract(tx, run.contract_id as string);
  if (result.completionClaim.contractRevision !== String(revision)) {
    const message = `The report cites another revision of the contract than the run's, which is ${revision}.`;
    return { code: "contract_revision_mismatch", message };
  }
  const { data: hints, error } = attentionHints.safeParse(result.attentionRequests);
  if (error) {
    const message = `The agent's request for help is malformed: ${describeInvalid(error)}`;
    return { code: "attention_request_invalid", message };
  }
  const agents = tx.selectFrom("agents").select("id").where("company_id", "=", run.company_id);
  for (const { target, targetAgentId } of hints) {
    const agentId = target?.agentId ?? targetAgentId;
    const isKnown = agentId === undefined || (await agents.where("id", "=", escapeId(agentId)).executeTakeFirst());
    if (!isKnown || (target?.companyId ?? run.company_id) !== run.company_id)
      return { code: "attention_cross_company_rejected", message: "The report names a target that is not available." };
  }
  return undefined;
}

async function storeResult(tx: Db, run: Row<"runs">, submission: Submission, fingerprint: string): Promise<string> {
  const { sent, result, invalid, turnId, callerResultId, callerDedupeKey } = submission;
  const id = crypto.randomUUID();
  const rejection = submission.rejection ?? (result && (await vet(tx, run, result)));
  await tx
    .insertInto("native_run_results")
    .values({
      ...ownedBy(run),
      id,
      run_id: run.id,
      turn_id: optionalId(turnId),
      contract_id: run.contract_id as string,
      caller_result_id: optionalId(callerResultId),
      caller_dedupe_key: optionalId(callerDedupeKey),
      server_fingerprint: fingerprint,
      result_json: canonicalJson(sent),
      canonical_sha256: await digest(sent),
      schema_status: rejection ? "rejected" : invalid ? "partial" : "accepted",
      rejection_json: rejection && JSON.stringify(rejection),
    })
    .execute();
  const code = (rejection ?? invalid)?.code;
  const eventType = code ? "run.result.rejected" : "run.result.accepted";
  await appendControlEvents(tx, run.id, [{ eventType, payload: { resultId: id, code } }]);
  return id;
}

/** Two reports under one key leave no way to tell which is meant, so neither is judged. A decision made stands. */
async function refuseRepeat(tx: Db, run: Row<"runs">, submission: Submission): Promise<Failure> {
  const first = await tx.selectFrom("native_run_results").selectAll().where("run_id", "=", run.id).executeTakeFirst();
  const isReused = (stored: string | null | undefined, key: string | undefined): boolean =>
    key !== undefined && stored === escapeId(key);
  const hasSameKey =
    isReused(first?.caller_result_id, submission.callerResultId) ||
    isReused(first?.caller_dedupe_key, submission.callerDedupeKey);
  if (hasSameKey && submission.result && first?.result_json !== canonicalJson(submission.sent))
    await abandonRun(tx, run, RESULT_CONFLICT, "parked");
  return RESULT_CONFLICT;
}

/**
 * Stores a run's result with the coordinator that will finalize it, and returns the issue's id. The same
 * content again is a repeat whatever keys it comes with. A completion that cannot be used is stored too, and
 * then refused.
 */
export async function completeRun(db: Db, binding: RunBinding, given: unknown): Promise<string> {
  const submission = read(given);
  const { sent, terminal, turnId, failure, proof, invalid } = submission;
  const completion = { terminal, turnId, failure, proof };
  const { issueId, refusal } = await db.transaction().execute(async (tx) => {
    const run = await lockBoundRun(tx, binding);
    const issueId = run.issue_id;
    if (run.runtime_mode === "legacy") {
      // The first completion stands.
      const one_shot_json = run.one_shot_json ?? JSON.stringify(completion);
      await tx.updateTable("runs").set({ one_shot_json }).where("id", "=", run.id).execute();
      return { issueId, refusal: invalid };
    }
    const fingerprint = await digest([run.company_id, issueId, run.id, run.contract_id, sent, completion]);
    const earlier = await findFinalization(tx, run.id);
    if (earlier?.fingerprint === fingerprint) return { issueId, refusal: invalid };
    if (earlier) return { issueId, refusal: invalid ?? (await refuseRepeat(tx, run, submission)) };
    const result_id = sent === null ? null : await storeResult(tx, run, submission, fingerprint);
    const completion_json = canonicalJson(completion);
    await tx
      .insertInto("native_run_finalizations")
      .values({ ...ownedBy(run), run_id: run.id, phase: "observed", completion_json, fingerprint, result_id })
      .execute();
    await parkAccount(tx, run, failure);
    if (invalid) await abandonRun(tx, run, invalid);
    return { issueId, refusal: invalid };
  });
  if (refusal) throw new BulldogError(refusal.code, refusal.message);
  return issueId;
}
