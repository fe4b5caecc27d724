import { sql } from "kysely";
import type { Failure } from "../../protocol/errors.ts";
import { lockRun } from "../rows.ts";
import type { Db, Row } from "../tables.ts";
import { queueCommand } from "./commands.ts";

/** Some runners' runs that are under way. `asks` counts the questions that a run's harness is stopped on. */
export function workingRuns(db: Db, runnerIds: string[]): Promise<(Row<"runs"> & { asks: number | null })[]> {
  return db
    .selectFrom("runs")
    .selectAll()
    .select(({ selectFrom, fn }) =>
      selectFrom("interactions")
        .select(fn.countAll<number>().as("asks"))
        .whereRef("interactions.issue_id", "=", "runs.issue_id")
        .whereRef("run_id", "=", "runs.id")
        .where("state", "=", sql.lit("pending"))
        .where(sql`kind`, "in", ["permission", "input"])
        .as("asks"),
    )
    .where("status", "=", sql.lit("running"))
    .where("runner_id", "in", runnerIds)
    .execute();
}

export async function chargeTime(db: Db, runId: string, ms: number): Promise<void> {
  await db
    .updateTable("runs")
    .set({ active_ms: sql`active_ms + ${Math.max(0, ms)}` })
    .where("id", "=", runId)
    .execute();
}

/** Tells a run, once, to end its agent's turn with this failure. Its work is saved as for any other. */
export function requestStop(db: Db, runId: string, failure: Failure): Promise<void> {
  return db.transaction().execute(async (tx) => {
    const told = tx.selectFrom("commands").select("id").where("run_id", "=", runId).where("type", "=", "turn.stop");
    if (await told.executeTakeFirst()) return;
    const isRunning = (await lockRun(tx, runId))?.status === "running";
    // Asked again under the lock, as another replica may have told it meanwhile.
    if (isRunning && !(await told.executeTakeFirst())) await queueCommand(tx, runId, "turn.stop", failure);
  });
}

export async function markCancelling(tx: Db, runId: string, scope: "run" | "issue"): Promise<void> {
  await tx.updateTable("runs").set({ cancel_scope: scope }).where("id", "=", runId).execute();
}
