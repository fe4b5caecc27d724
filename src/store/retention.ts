import { ENDED, lockRun } from "./rows.ts";
import { appendControlEvents } from "./runs/allocator.ts";
import { type Db, now, type Row } from "./tables.ts";

const RUNS_PER_PAGE = 200;

/** The issue, if it is done or cancelled and has not changed since `before`. */
export function findEndedIssue(db: Db, id: string, before: string): Promise<Row<"issues"> | undefined> {
  const ended = db.selectFrom("issues").selectAll().where("status", "in", ENDED).where("updated_at", "<=", before);
  return ended.where("id", "=", id).executeTakeFirst();
}

/** Calls `act` while no one can start the issue again. Returns false if someone already has. */
export function whileEnded(db: Db, issue: Row<"issues">, act: () => void): Promise<boolean> {
  return db.transaction().execute(async (tx) => {
    const { id, status_version } = issue;
    const same = tx.updateTable("issues").set({ status_version }).where("status_version", "=", status_version);
    const locked = await same.where("id", "=", id).returning("id").executeTakeFirst();
    if (locked) act();
    return locked !== undefined;
  });
}

/** Some of a company's runs that still have their events, although their issue ended before `before`. */
export function expiredRuns(
  db: Db,
  companyId: string,
  before: string,
): Promise<{ id: string; next_event_seq: number }[]> {
  return db
    .selectFrom("runs")
    .innerJoin("issues", "issues.id", "runs.issue_id")
    .select(["runs.id", "runs.next_event_seq"])
    .where("issues.company_id", "=", companyId)
    .where("issues.status", "in", ENDED)
    .where("issues.updated_at", "<=", before)
    .where("runs.events_removed_at", "is", null)
    .limit(RUNS_PER_PAGE)
    .execute();
}

/** Deletes a run's events up to `seq`, and returns how many went. */
export async function deleteEvents(db: Db, runId: string, seq: number): Promise<number> {
  const oldest = db.deleteFrom("run_events").where("run_id", "=", runId).where("seq", "<=", seq);
  return Number((await oldest.executeTakeFirst()).numDeletedRows);
}

/** Leaves one event in place of those deleted, so that an empty log explains itself. */
export function markEventsRemoved(db: Db, runId: string): Promise<void> {
  return db.transaction().execute(async (tx) => {
    await lockRun(tx, runId);
    await tx.updateTable("runs").set({ events_removed_at: now() }).where("id", "=", runId).execute();
    await tx.updateTable("commands").set({ payload_json: "{}" }).where("run_id", "=", runId).execute();
    const payload = { code: "events_removed", message: "This run's events were removed after their retention." };
    await appendControlEvents(tx, runId, [{ eventType: "runner.diagnostic", payload }]);
  });
}
