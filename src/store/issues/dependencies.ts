// The issues that an issue waits for.
import { sql } from "kysely";
import { type Blocker, isTerminal } from "../../protocol/authority.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { RunResult } from "../../protocol/prp/result.ts";
import { ENDED, findIssue, lockCompany, type Owner } from "../rows.ts";
import type { Owned } from "../schema/issues.ts";
import { type Db, fromJson } from "../tables.ts";
import { logActivity } from "./activity.ts";

async function waitsFor(tx: Db, issueId: string, blockerId: string): Promise<boolean> {
  const { rows } = await sql`
    WITH RECURSIVE reached (id) AS (
      SELECT id FROM issues WHERE id = ${issueId}
      UNION SELECT blocker_id FROM dependencies JOIN reached ON issue_id = reached.id)
    SELECT id FROM reached WHERE id = ${blockerId}`.execute(tx);
  return rows.length > 0;
}

/** `names` are ids or keys. Refuses another company's issue, and one that would close a circle. */
export async function addDependencies(tx: Db, owned: Owned, names: string[], kind: Blocker["kind"]): Promise<void> {
  if (names.length === 0) return;
  // Two edges that close a circle together share no issue's lock, so they take turns on the company's row.
  if (kind === "after") await lockCompany(tx, owned.company_id);
  for (const name of names) {
    const blocker = await findIssue(tx, owned.company_id, name);
    if (await waitsFor(tx, blocker.id, owned.issue_id))
      throw new BulldogError("bad_request", `Issue ${blocker.key} is this one, or already waits for it.`);
    await tx
      .insertInto("dependencies")
      .values({ ...owned, blocker_id: blocker.id, kind, read_by: isTerminal(blocker.status) ? "already" : null })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    await logActivity(tx, owned, "bulldog", "dependency.added", { blockerId: blocker.id, kind });
  }
}

/** Replaces the list. An issue always waits for the issues that it delegated. */
export async function setDependencies(tx: Db, owned: Owned, names: string[]): Promise<void> {
  const kept = [""];
  for (const name of names) kept.push((await findIssue(tx, owned.company_id, name)).id);
  const own = tx.deleteFrom("dependencies").where("issue_id", "=", owned.issue_id).where("kind", "=", "after");
  await own.where("blocker_id", "not in", kept).execute();
  await addDependencies(tx, owned, names, "after");
}

export async function listBlockers(db: Db, issueId: string): Promise<Blocker[]> {
  const rows = await db
    .selectFrom("dependencies")
    .innerJoin("issues", "issues.id", "dependencies.blocker_id")
    .leftJoin("wakes", "wakes.id", "dependencies.read_by")
    .select(["issues.id", "key", "status", "head_commit", "dependencies.kind", "read_by", "wakes.state as wake"])
    .select((outer) =>
      outer
        .selectFrom("runs")
        .innerJoin("native_run_results as result", "result.run_id", "runs.id")
        .select("result_json")
        .whereRef("runs.issue_id", "=", "issues.id")
        .orderBy("runs.number", "desc")
        .limit(1)
        .as("result_json"),
    )
    .where("dependencies.issue_id", "=", issueId)
    .orderBy("dependencies.created_at")
    .orderBy("issues.id")
    .execute();
  return rows.map(({ id, key, kind, status, head_commit, read_by, wake, result_json }) => ({
    id,
    key,
    kind,
    status,
    commit: head_commit,
    summary: status === "done" ? (fromJson<RunResult>(result_json)?.summary ?? null) : null,
    isRead: wasRead(read_by, wake),
  }));
}

/** News in a wake counts as read only once that wake's run has started. */
export const wasRead = (readBy: string | null, wakeState: string | null | undefined): boolean =>
  readBy !== null && (wakeState ?? "started") === "started";

/** Issues that are waiting for others, all of which have ended. */
export function unblockedIssues(db: Db): Promise<Owner[]> {
  return db
    .selectFrom("waits")
    .select(["company_id", "issue_id"])
    .where("state", "=", sql.lit("open"))
    .where("kind", "=", sql.lit("dependency"))
    .where(({ not, exists, selectFrom }) =>
      not(
        exists(
          selectFrom("dependencies")
            .innerJoin("issues", "issues.id", "dependencies.blocker_id")
            .select("issues.id")
            .whereRef("dependencies.issue_id", "=", "waits.issue_id")
            .where("issues.status", "not in", ENDED),
        ),
      ),
    )
    .execute();
}
