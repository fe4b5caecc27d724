import { canonicalJson, digest } from "../../protocol/canonical.ts";
import type { Contract } from "../../protocol/contract.ts";
import type { Owned } from "../schema/issues.ts";
import type { Db, Row } from "../tables.ts";

type ContractRow = Row<"completion_contracts">;

/** Newest first. An issue that has only had one-shot agents has none. */
export function listContracts(db: Db, issueId: string, limit = 100): Promise<ContractRow[]> {
  const revisions = db.selectFrom("completion_contracts").selectAll().where("issue_id", "=", issueId);
  return revisions.orderBy("revision", "desc").limit(limit).execute();
}

export async function latestContract(db: Db, issueId: string): Promise<ContractRow | undefined> {
  return (await listContracts(db, issueId, 1))[0];
}

export async function addContract(tx: Db, owned: Owned, contract: Contract, supersedes?: string): Promise<void> {
  await tx
    .insertInto("completion_contracts")
    .values({
      ...owned,
      id: crypto.randomUUID(),
      revision: contract.revision,
      contract_json: canonicalJson(contract),
      canonical_sha256: await digest(contract),
      supersedes_contract_id: supersedes,
    })
    .execute();
}

export async function loadContract(db: Db, id: string): Promise<Contract> {
  const contracts = db.selectFrom("completion_contracts").select("contract_json");
  return JSON.parse((await contracts.where("id", "=", id).executeTakeFirstOrThrow()).contract_json);
}
