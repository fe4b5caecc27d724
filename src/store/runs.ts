import { sql } from "kysely";
import type { Contract } from "../protocol/authority.ts";
import { BulldogError } from "../protocol/errors.ts";
import type { IssueSpec } from "../protocol/issue.ts";
import type { OpenRunInput } from "../protocol/port.ts";
import type { ModelEnvelope, RunIdentity, RunInput } from "../protocol/run-input.ts";
import { budgetLeft } from "./budget.ts";
import { queueCommand } from "./commands.ts";
import { currentContract } from "./issues.ts";
import { bindingMismatch, lockBoundRun, lockIssue, lockRun, ownedBy, type RunBinding } from "./rows.ts";
import { type Db, escapeId, fromJson, now, type Row } from "./tables.ts";

const MODE_RESOLVER_VERSION = "native-only-v1";

export function identityOf(run: Row<"runs">): RunIdentity {
  return {
    runId: run.id,
    sessionId: run.session_id,
    companyId: run.company_id,
    issueId: run.issue_id,
    agentId: run.agent_id,
  };
}

export function listRuns(db: Db, issueId: string): Promise<Row<"runs">[]> {
  return db.selectFrom("runs").selectAll().where("issue_id", "=", issueId).orderBy("number").execute();
}

export async function findRun(db: Db, companyId: string, runId: string): Promise<Row<"runs">> {
  const run = await db
    .selectFrom("runs")
    .selectAll()
    .where("company_id", "=", companyId)
    .where("id", "=", escapeId(runId))
    .executeTakeFirst();
  if (!run)
    throw new BulldogError(
      "not_found",
      `There is no run "${runId}". \`bulldog show ISSUE --json\` gives an issue's runId.`,
    );
  return run;
}

export async function countWork(db: Db): Promise<{ running: number; queued: number }> {
  const count = db.fn.countAll<number>().as("count");
  const running = await db
    .selectFrom("runs")
    .select(count)
    .where("status", "=", sql.lit("running"))
    .executeTakeFirstOrThrow();
  const queued = await db
    .selectFrom("wakes")
    .select(count)
    .where("state", "=", sql.lit("queued"))
    .executeTakeFirstOrThrow();
  return { running: running.count, queued: queued.count };
}

export interface Dispatch {
  runnerId: string;
  concurrency: number;
  brief(spec: IssueSpec): ModelEnvelope["brief"];
}

/** The one gate through which every run starts. Takes the oldest due wake, if there is room. */
export function startNextRun(db: Db, dispatch: Dispatch): Promise<Row<"runs"> | undefined> {
  return db.transaction().execute(async (tx) => {
    const queued = tx.selectFrom("wakes").selectAll().where("state", "=", sql.lit("queued"));
    const wake = await queued.where("not_before", "<=", now()).orderBy("not_before").limit(1).executeTakeFirst();
    if (!wake || (await countWork(tx)).running >= dispatch.concurrency) return undefined;
    const issue = await lockIssue(tx, wake.issue_id);
    const claim = tx
      .updateTable("wakes")
      .set({ state: "started" })
      .where("id", "=", wake.id)
      .where("state", "=", "queued");
    if (!(await claim.returning("id").executeTakeFirst())) return undefined;

    const [contract, earlier] = [await currentContract(tx, issue.id), await listRuns(tx, issue.id)];
    const run = await tx
      .insertInto("runs")
      .values({
        ...ownedBy(wake),
        id: crypto.randomUUID(),
        number: earlier.length + 1,
        agent_id: issue.agent_id,
        session_id: earlier[0]?.session_id ?? crypto.randomUUID(),
        runner_id: dispatch.runnerId,
        contract_id: contract.id,
        wake: wake.kind,
        message_json: wake.message_json,
        account: issue.harness,
        runtime_mode: "native",
        runtime_mode_resolver_version: MODE_RESOLVER_VERSION,
        status: "running",
      })
      .returningAll()
      .executeTakeFirstOrThrow();
    const moved = issue.status === "todo" && {
      status: "in_progress" as const,
      status_version: issue.status_version + 1,
    };
    await tx
      .updateTable("issues")
      .set({ checkout_run_id: run.id, ...moved })
      .where("id", "=", issue.id)
      .execute();
    await queueCommand(
      tx,
      run.id,
      "run.prepare",
      describeRun(issue, JSON.parse(contract.contract_json), [...earlier, run], dispatch),
    );
    return run;
  });
}

function describeRun(issue: Row<"issues">, contract: Contract, runs: Row<"runs">[], { brief }: Dispatch): RunInput {
  const run = runs.at(-1) as Row<"runs">;
  const spec: IssueSpec = JSON.parse(issue.spec_json);
  return {
    spec,
    head: issue.head_commit ?? spec.workspace.base,
    baseline: fromJson(issue.baseline_json) ?? [],
    session: {
      identity: identityOf(run),
      envelope: { brief: brief(spec), update: fromJson(run.message_json) },
      contract: { revision: String(contract.revision), criterionIds: contract.criteria.map(({ id }) => id) },
      conversation: fromJson(issue.conversation_json),
      timeoutMs: spec.limits.timeoutMs,
      tokensLeft: Math.max(0, budgetLeft(spec.limits, runs).tokens),
    },
  };
}

/** Admits one source of events to a run whose identity it gives rightly. */
export function openRun(db: Db, binding: RunBinding, { identity, sourceInstanceId }: OpenRunInput): Promise<void> {
  return db.transaction().execute(async (tx) => {
    const run = await lockBoundRun(tx, binding);
    if (Object.entries(identityOf(run)).some(([field, id]) => identity[field as keyof RunIdentity] !== id))
      throw bindingMismatch();
    await addSource(tx, run.id, sourceInstanceId);
  });
}

export async function addSource(tx: Db, runId: string, sourceInstanceId: string): Promise<void> {
  await tx
    .insertInto("event_sources")
    .values({ run_id: runId, source_instance_id: escapeId(sourceInstanceId), contiguous_seq: 0, created_at: now() })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** Tells a run to stop so that its issue can be cancelled. Returns false if the run has already ended. */
export function requestCancel(db: Db, runId: string): Promise<boolean> {
  return db.transaction().execute(async (tx) => {
    const run = await lockRun(tx, runId);
    if (run?.status !== "running") return false;
    if (run.cancel_scope) return true;
    await tx.updateTable("runs").set({ cancel_scope: "issue" }).where("id", "=", runId).execute();
    await queueCommand(tx, runId, "run.cancel", {});
    return true;
  });
}

/** Running runs that a runner has taken on, or was given, and that have no completion yet. */
export function unfinishedRuns(db: Db): Promise<{ id: string; runner_id: string; state: string }[]> {
  return db
    .selectFrom("runs")
    .innerJoin("commands", "commands.run_id", "runs.id")
    .leftJoin("native_run_finalizations as finalization", "finalization.run_id", "runs.id")
    .select(["runs.id", "runs.runner_id", "commands.state"])
    .where("runs.status", "=", sql.lit("running"))
    .where("commands.type", "=", "run.prepare")
    .where("finalization.run_id", "is", null)
    .execute();
}
