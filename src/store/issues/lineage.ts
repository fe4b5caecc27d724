// How issues build on one another's work.
import { sql } from "kysely";
import { BulldogError } from "../../protocol/errors.ts";
import type { IssueSpec } from "../../protocol/issue.ts";
import type { Contribution } from "../../protocol/run-input.ts";
import { loadIssue, lockCompany, lockIssue, type Owner, ownedBy } from "../rows.ts";
import type { Db, Row } from "../tables.ts";
import { listBlockers } from "./dependencies.ts";

const MAX_DEPTH = 3;
const MAX_DELEGATED = 20;

/** How many more issues may stem from the one that a person made. */
export async function roomToDelegate(tx: Db, issue: Row<"issues">): Promise<number> {
  const rootId = issue.budget_issue_id ?? issue.id;
  const family = await tx.selectFrom("issues").select("id").where("budget_issue_id", "=", rootId).execute();
  return MAX_DELEGATED - family.length;
}

export async function requireRoomToDelegate(tx: Db, issue: Row<"issues">): Promise<void> {
  let depth = 0;
  for (let at = await loadIssue(tx, issue.id); at.spec.parent; at = await loadIssue(tx, at.spec.parent)) depth += 1;
  if (depth >= MAX_DEPTH)
    throw new BulldogError("delegation_limit", `Delegation goes ${MAX_DEPTH} levels deep at most. Do this yourself.`);
  // Siblings that delegate at once share no issue's lock, so they take turns on the company's row.
  await lockCompany(tx, issue.company_id);
  if ((await roomToDelegate(tx, issue)) <= 0)
    throw new BulldogError("delegation_limit", `${MAX_DELEGATED} tasks have been delegated already. Do this yourself.`);
}

/** Keeps an issue from starting until `settleBase`. */
export async function awaitBase(tx: Db, owner: Owner, parentRunId: string | null): Promise<void> {
  await tx
    .insertInto("pending_bases")
    .values({ ...ownedBy(owner), parent_run_id: parentRunId })
    .onConflict((conflict) => conflict.column("issue_id").doUpdateSet({ parent_run_id: parentRunId }))
    .execute();
}

/** Issues that would start now if they had their base. */
export function dueBases(db: Db): Promise<{ issue_id: string }[]> {
  return db
    .selectFrom("pending_bases")
    .innerJoin("wakes", "wakes.issue_id", "pending_bases.issue_id")
    .leftJoin("runs", "runs.id", "pending_bases.parent_run_id")
    .select("pending_bases.issue_id")
    .where("wakes.state", "=", sql.lit("queued"))
    .where((where) => where("runs.status", "is", null).or("runs.status", "<>", "running"))
    .execute();
}

export function settleBase(db: Db, issueId: string, base: string): Promise<void> {
  return db.transaction().execute(async (tx) => {
    const spec: IssueSpec = JSON.parse((await lockIssue(tx, issueId)).spec_json);
    const pending = tx.deleteFrom("pending_bases").where("issue_id", "=", issueId);
    if (!(await pending.returning("issue_id").executeTakeFirst())) return;
    const spec_json = JSON.stringify({ ...spec, workspace: { ...spec.workspace, base } });
    await tx.updateTable("issues").set({ spec_json }).where("id", "=", issueId).execute();
  });
}

/** The work of the done issues that one waited for in its repository, each after the work that it built on. */
export async function listContributions(db: Db, issueId: string, storeId: string): Promise<Contribution[]> {
  const found: Contribution[] = [];
  const seen = new Set<string>();
  const visit = async (waiterId: string): Promise<void> => {
    for (const { id, key, kind, status, commit } of await listBlockers(db, waiterId)) {
      // A delegated issue's work is already part of its parent's.
      if (status !== "done" || seen.has(id) || (kind === "child" && waiterId !== issueId)) continue;
      seen.add(id);
      await visit(id);
      const { workspace } = (await loadIssue(db, id)).spec;
      if (commit && workspace.storeId === storeId) found.push({ key, base: workspace.base, commit });
    }
  };
  await visit(issueId);
  return found;
}
