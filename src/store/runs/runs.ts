import { sql } from "kysely";
import { BulldogError } from "../../protocol/errors.ts";
import type { OpenRunInput } from "../../protocol/port.ts";
import { requireIdentity } from "../../protocol/port-rules.ts";
import type { RunIdentity } from "../../protocol/run-input.ts";
import { lockBoundRun, type RunBinding } from "../rows.ts";
import { type Db, escapeId, now, type Row } from "../tables.ts";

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

export function loadRun(db: Db, runId: string): Promise<Row<"runs"> | undefined> {
  return db.selectFrom("runs").selectAll().where("id", "=", runId).executeTakeFirst();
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

export async function countWork(db: Db, companyId?: string): Promise<{ running: number; queued: number }> {
  const count = db.fn.countAll<number>().as("count");
  const running = await db
    .selectFrom("runs")
    .select(count)
    .where("status", "=", sql.lit("running"))
    .$if(Boolean(companyId), (runs) => runs.where("company_id", "=", companyId ?? ""))
    .executeTakeFirstOrThrow();
  const queued = await db
    .selectFrom("wakes")
    .select(count)
    .where("state", "=", sql.lit("queued"))
    .$if(Boolean(companyId), (wakes) => wakes.where("company_id", "=", companyId ?? ""))
    .executeTakeFirstOrThrow();
  return { running: running.count, queued: queued.count };
}

/** Admits one source of events to a run whose identity it gives rightly. */
export function openRun(db: Db, binding: RunBinding, { identity, sourceInstanceId }: OpenRunInput): Promise<void> {
  return db.transaction().execute(async (tx) => {
    const run = await lockBoundRun(tx, binding);
    requireIdentity(identityOf(run), identity);
    await addSource(tx, run.id, sourceInstanceId);
  });
}

export function findSource(tx: Db, runId: string, sourceInstanceId: string): Promise<Row<"event_sources"> | undefined> {
  return tx
    .selectFrom("event_sources")
    .selectAll()
    .where("run_id", "=", runId)
    .where("source_instance_id", "=", escapeId(sourceInstanceId))
    .executeTakeFirst();
}

export async function addSource(tx: Db, runId: string, sourceInstanceId: string): Promise<void> {
  await tx
    .insertInto("event_sources")
    .values({ run_id: runId, source_instance_id: escapeId(sourceInstanceId), contiguous_seq: 0, created_at: now() })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

type UnfinishedRun = Pick<Row<"runs">, "id" | "company_id" | "runner_id"> & {
  /** Of its `run.prepare` command. */
  state: string;
  runner_company: string | null;
  seen_at: string;
};

/** Running runs that a runner has taken on, or was given, and that have no completion yet. */
export function unfinishedRuns(db: Db): Promise<UnfinishedRun[]> {
  return db
    .selectFrom("runs")
    .innerJoin("commands", "commands.run_id", "runs.id")
    .innerJoin("runners", "runners.id", "runs.runner_id")
    .leftJoin("native_run_finalizations as finalization", "finalization.run_id", "runs.id")
    .select(["runs.id", "runs.company_id", "runs.runner_id", "commands.state"])
    .select(["runners.company_id as runner_company", "seen_at"])
    .where("runs.status", "=", sql.lit("running"))
    .where("commands.type", "=", "run.prepare")
    .where("finalization.run_id", "is", null)
    .where("one_shot_json", "is", null)
    .execute();
}
