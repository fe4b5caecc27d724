// Takes an issue with a damaged row out of the way of the others.
import { BOARD } from "../protocol/contract.ts";
import { latestContract } from "./issues/contracts.ts";
import { closePaths, openWait, queuedWake } from "./issues/waits.ts";
import { lockIssue, ownerOf } from "./rows.ts";
import { requestStop } from "./runs/live-runs.ts";
import type { Db, Row } from "./tables.ts";

/** The first JSON column that does not parse, among the rows that starting or watching a run reads. */
async function findDamage(db: Db, issue: Row<"issues">): Promise<string | undefined> {
  const rows = {
    issues: issue,
    wakes: await queuedWake(db, issue.id),
    completion_contracts: await latestContract(db, issue.id),
  };
  for (const [table, row] of Object.entries(rows)) {
    for (const [column, value] of Object.entries(row ?? {})) {
      try {
        if (column.endsWith("_json")) JSON.parse(value as string);
      } catch {
        return `${table}.${column}`;
      }
    }
  }
  return undefined;
}

/** Stops the run of each damaged issue, or hands a queued one to a person. Returns the issues' ids. */
export async function parkUnreadable(db: Db): Promise<string[]> {
  const queued = db.selectFrom("wakes").select("issue_id").where("state", "=", "queued");
  const open = db
    .selectFrom("issues")
    .selectAll()
    .where((is) => is.or([is("checkout_run_id", "is not", null), is("id", "in", queued)]));
  const parked: string[] = [];
  for (const issue of await open.execute()) {
    const damage = await findDamage(db, issue);
    if (!damage) continue;
    const reason = `Its stored ${damage} cannot be read. Restore the database, or start the task again.`;
    if (issue.checkout_run_id)
      await requestStop(db, issue.checkout_run_id, { code: "store_unreadable", message: reason });
    else {
      await db.transaction().execute(async (tx) => {
        if ((await lockIssue(tx, issue.id)).checkout_run_id) return;
        await closePaths(tx, issue.id);
        await openWait(tx, ownerOf(issue), "recovery", { owner: BOARD, reason });
      });
    }
    parked.push(issue.id);
  }
  return parked;
}
