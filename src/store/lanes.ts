import { BulldogError } from "../protocol/errors.ts";
import type { AgentSpec, IssueSpec } from "../protocol/issue.ts";
import { ensureAgent } from "./agents.ts";
import { type Db, escapeId, type Row } from "./tables.ts";

/** An agent that may run an issue. Issues with the same list of these wait, or go, together. */
export interface Candidate {
  id: string;
  account: string;
  hasOneShot: boolean;
}

export const agentsOf = ({ agent, fallback }: IssueSpec): AgentSpec[] => [agent, ...fallback];

async function budgetIssueOf(tx: Db, companyId: string, parentId: string): Promise<string> {
  const parent = await tx
    .selectFrom("issues")
    .select(["id", "budget_issue_id"])
    .where("company_id", "=", companyId)
    .where("id", "=", escapeId(parentId))
    .executeTakeFirst();
  if (!parent) throw new BulldogError("not_found", `There is no issue "${parentId}" to be the parent.`);
  return parent.budget_issue_id ?? parent.id;
}

/** The columns of a new issue that say who runs it and whose limits it spends. */
export async function assignAgent(
  tx: Db,
  companyId: string,
  spec: IssueSpec,
): Promise<Pick<Row<"issues">, "agent_id" | "lane_json" | "budget_issue_id">> {
  const lane: Candidate[] = [];
  for (const agent of agentsOf(spec)) {
    const id = await ensureAgent(tx, companyId, agent);
    lane.push({ id, account: agent.account ?? escapeId(agent.harness), hasOneShot: agent.oneShot !== undefined });
  }
  return {
    agent_id: (lane[0] as Candidate).id,
    lane_json: JSON.stringify(lane),
    budget_issue_id: spec.parent ? await budgetIssueOf(tx, companyId, spec.parent) : null,
  };
}
