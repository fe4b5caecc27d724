import type { Contract } from "../protocol/authority.ts";
import { canonicalJson, digest } from "../protocol/canonical.ts";
import { BulldogError } from "../protocol/errors.ts";
import type { IssueSpec } from "../protocol/issue.ts";
import { headline } from "../protocol/text.ts";
import { assignAgent } from "./lanes.ts";
import { ownedBy } from "./rows.ts";
import { type Db, escapeId, now, type Row } from "./tables.ts";

/** No vowels and no look-alikes, so that a key is easy to type and spells nothing. */
const KEY_ALPHABET = "23456789bcdfghjkmnpqrstvwxz";

function randomKey(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(6)), (byte) => KEY_ALPHABET[byte % KEY_ALPHABET.length]).join(
    "",
  );
}

/** Returns the id of the company that a new installation starts with. */
export async function ensureDefaultCompany(db: Db): Promise<string> {
  const company = { id: crypto.randomUUID(), name: "default", created_at: now() };
  await db
    .insertInto("companies")
    .values(company)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return (await db.selectFrom("companies").select("id").where("name", "=", company.name).executeTakeFirstOrThrow()).id;
}

/** Stores an issue with its agent, its contract and the wake that will start it. */
export async function createIssue(db: Db, companyId: string, spec: IssueSpec, contract: Contract): Promise<void> {
  const contractDigest = await digest(contract);
  const owned = ownedBy({ company_id: companyId, issue_id: contract.issueId });
  const issue = {
    id: contract.issueId,
    company_id: companyId,
    title: headline(spec.task).replace(/[\p{Cc}\p{Cs}]/gu, " "),
    harness: escapeId(spec.agent.harness),
    spec_json: JSON.stringify(spec),
    status: "todo" as const,
    created_at: owned.created_at,
    updated_at: owned.created_at,
  };
  await db.transaction().execute(async (tx) => {
    const assigned = await assignAgent(tx, companyId, spec);
    const insertIssue = (): Promise<unknown> =>
      tx
        .insertInto("issues")
        .values({ ...issue, ...assigned, key: randomKey() })
        .onConflict((conflict) => conflict.columns(["company_id", "key"]).doNothing())
        .returning("id")
        .executeTakeFirst();
    while (!(await insertIssue()));
    await tx
      .insertInto("completion_contracts")
      .values({
        ...owned,
        id: crypto.randomUUID(),
        revision: contract.revision,
        contract_json: canonicalJson(contract),
        canonical_sha256: contractDigest,
      })
      .execute();
    await tx
      .insertInto("wakes")
      .values({
        ...owned,
        id: crypto.randomUUID(),
        kind: "start",
        message_json: "null",
        not_before: owned.created_at,
        state: "queued",
      })
      .execute();
  });
}

/** Finds an issue by its id, its key or its branch. Another company's issue is not found. */
export async function findIssue(db: Db, companyId: string, name: string): Promise<Row<"issues">> {
  const wanted = escapeId(name.toLowerCase().replace(/^bulldog\//, ""));
  const issue = await db
    .selectFrom("issues")
    .selectAll()
    .where("company_id", "=", companyId)
    .where(wanted.includes("-") ? "id" : "key", "=", wanted)
    .executeTakeFirst();
  if (!issue) throw new BulldogError("not_found", `There is no issue "${name}". List them with \`bulldog ls\`.`);
  return issue;
}

export function currentContract(db: Db, issueId: string): Promise<Row<"completion_contracts">> {
  return db
    .selectFrom("completion_contracts")
    .selectAll()
    .where("issue_id", "=", issueId)
    .orderBy("revision", "desc")
    .limit(1)
    .executeTakeFirstOrThrow();
}
