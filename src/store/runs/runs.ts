import { type RawBuilder, sql } from "kysely";
import { BulldogError } from "../../protocol/errors.ts";
import type { OpenRunInput } from "../../protocol/port.ts";
import { requireIdentity } from "../../protocol/port-rules.ts";
import type { RunIdentity } from "../../protocol/run-input.ts";
import { IS_RUNNING, lockBoundRun, type RunBinding, runningIds } from "../rows.ts";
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
  const run = await loadRun(db, escapeId(runId));
  if (run?.company_id === companyId) return run;
  throw new BulldogError(
    "not_found",
    `There is no run "${runId}". \`bulldog show ISSUE --json\` gives an issue's runId.`,
  );
}

/** A run with its agent's name, and its issue as that stands now. */
export type NamedRun = Row<"runs"> &
  Pick<Row<"issues">, "key" | "harness" | "basis"> & { label: string; issue_status: Row<"issues">["status"] };

const namedRuns = (db: Db) =>
  db
    .selectFrom("runs")
    .innerJoin("issues", "issues.id", "runs.issue_id")
    .innerJoin("agents", "agents.id", "runs.agent_id")
    .selectAll("runs")
    .select(["key", "label", "harness", "basis", "issues.status as issue_status"]);

export function recentRuns(db: Db, companyId: string, limit: number): Promise<NamedRun[]> {
  return namedRuns(db)
    .where("runs.company_id", "=", companyId)
    .orderBy("runs.created_at", "desc")
    .limit(limit)
    .execute();
}

export function endedRun(db: Db, runId: string): Promise<NamedRun | undefined> {
  return namedRuns(db).where("runs.id", "=", runId).where("ended_at", "is not", null).executeTakeFirst();
}

export async function countWork(db: Db, companyId?: string): Promise<{ running: number; queued: number }> {
  const count = async (table: "runs" | "wakes", isLive: RawBuilder<boolean>): Promise<number> => {
    const live = db.selectFrom(table).select(db.fn.countAll<number>().as("count")).where(isLive);
    return (await (companyId ? live.where("company_id", "=", companyId) : live).executeTakeFirstOrThrow()).count;
  };
  return { running: await count("runs", IS_RUNNING), queued: await count("wakes", sql`state = 'queued'`) };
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
    .where("commands.run_id", "in", runningIds(db))
    .where("commands.type", "=", "run.prepare")
    .where("finalization.run_id", "is", null)
    .where("one_shot_json", "is", null)
    .execute();
}
