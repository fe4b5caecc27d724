import { sql } from "kysely";
import type { Failure } from "../protocol/errors.ts";
import type { RunnerView } from "../protocol/spend.ts";
import { queueCommand } from "./commands.ts";
import { lockRun } from "./rows.ts";
import { type Db, now, type Row } from "./tables.ts";

/** A runner's runs that are under way. `asks` counts the questions that a run's harness is stopped on. */
export function workingRuns(db: Db, runnerId: string): Promise<(Row<"runs"> & { asks: number | null })[]> {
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
    .where("runner_id", "=", runnerId)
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
    if ((await lockRun(tx, runId))?.status === "running") await queueCommand(tx, runId, "turn.stop", failure);
  });
}

export function recentRuns(
  db: Db,
  companyId: string,
  limit: number,
): Promise<(Row<"runs"> & { key: string; label: string })[]> {
  return db
    .selectFrom("runs")
    .innerJoin("issues", "issues.id", "runs.issue_id")
    .innerJoin("agents", "agents.id", "runs.agent_id")
    .selectAll("runs")
    .select(["key", "label"])
    .where("runs.company_id", "=", companyId)
    .orderBy("runs.created_at", "desc")
    .limit(limit)
    .execute();
}

export function listRunners(db: Db, companyId: string): Promise<RunnerView[]> {
  return db
    .selectFrom("runners")
    .leftJoin("runs", (join) =>
      join.onRef("runner_id", "=", "runners.id").on("status", "=", sql.lit("running")).on("company_id", "=", companyId),
    )
    .select(["runners.id", "runners.created_at as createdAt", db.fn.count<number>("runs.id").as("running")])
    .where("lease_expires_at", ">", now())
    .groupBy("runners.id")
    .orderBy("runners.created_at")
    .execute();
}
