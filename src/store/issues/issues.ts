import { sql } from "kysely";
import type { Contract } from "../../protocol/authority.ts";
import type { IssueSpec } from "../../protocol/issue.ts";
import { headline } from "../../protocol/text.ts";
import type { ToolInput } from "../../protocol/tools.ts";
import { assignAgent } from "../dispatch/lanes.ts";
import { inTransaction, ownedBy } from "../rows.ts";
import { type Db, escapeId } from "../tables.ts";
import { logActivity } from "./activity.ts";
import { addContract } from "./contracts.ts";
import { addDependencies, listBlockers } from "./dependencies.ts";
import { awaitBase } from "./lineage.ts";
import { awaitDependencies, queueWake } from "./waits.ts";

/** A title becomes a commit's subject, where git would take a Markdown heading for a comment at the next amend. */
const titleOf = (task: string): string =>
  headline(task)
    .replace(/^#+ /, "")
    .replace(/[\p{Cc}\p{Cs}]/gu, " ")
    .trim();

/** No vowels and no look-alikes, so that a key is easy to type and spells nothing. */
const KEY_ALPHABET = "23456789bcdfghjkmnpqrstvwxz";

function randomKey(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(6)), (byte) => KEY_ALPHABET[byte % KEY_ALPHABET.length]).join(
    "",
  );
}

interface IssueOptions {
  id?: string;
  /** Nothing starts it, and nothing waits for it, until a person says so. */
  backlog?: boolean;
}

/** Stores an issue with its agent, its contract and its first live path. A one-shot issue has no contract. */
export async function createIssue(
  db: Db,
  companyId: string,
  spec: IssueSpec,
  contract: Contract | null,
  { id = contract?.issueId ?? crypto.randomUUID(), backlog }: IssueOptions = {},
): Promise<void> {
  const parentId = spec.parent;
  const owned = ownedBy({ company_id: companyId, issue_id: id });
  const issue = {
    id,
    company_id: companyId,
    title: titleOf(spec.task),
    harness: escapeId(spec.agent.harness),
    spec_json: JSON.stringify(spec),
    status: backlog ? ("backlog" as const) : ("todo" as const),
    created_at: owned.created_at,
    updated_at: owned.created_at,
  };
  await inTransaction(db, async (tx) => {
    const assigned = await assignAgent(tx, companyId, spec);
    const insertIssue = (): Promise<unknown> =>
      tx
        .insertInto("issues")
        .values({ ...issue, ...assigned, key: randomKey() })
        .onConflict((conflict) => conflict.columns(["company_id", "key"]).doNothing())
        .returning("id")
        .executeTakeFirst();
    while (!(await insertIssue()));
    if (contract) await addContract(tx, owned, contract);
    await logActivity(tx, owned, parentId ? "agent" : "board", "issue.created", { parentId });
    await addDependencies(tx, owned, spec.after, "after");
    if (spec.after.length > 0) await awaitBase(tx, owned, null);
    if (backlog) return;
    if (parentId) await addDependencies(tx, { ...owned, issue_id: parentId }, [id], "child");
    if ((await listBlockers(tx, id)).every(({ status }) => status === "done"))
      return void (await queueWake(tx, owned, { wake: "start", message: null }));
    await tx.updateTable("issues").set({ status: "blocked" }).where("id", "=", id).execute();
    await awaitDependencies(tx, owned);
  });
}

export function searchIssues(
  db: Db,
  companyId: string,
  { query, statuses, limit }: ToolInput<"search_tasks">,
): Promise<object> {
  let tasks = db.selectFrom("issues").select(["id", "key", "title", "status"]).where("company_id", "=", companyId);
  for (const word of query?.match(/[^\s\p{Cc}\p{Cs}]+/gu) ?? []) {
    const pattern = `%${word.replace(/[!%_]/g, "!$&")}%`;
    tasks = tasks.where(sql<boolean>`(lower(title) LIKE lower(${pattern}) ESCAPE '!' OR key = ${escapeId(word)})`);
  }
  if (statuses?.length) tasks = tasks.where("status", "in", statuses);
  return tasks.orderBy("created_at", "desc").limit(limit).execute();
}
