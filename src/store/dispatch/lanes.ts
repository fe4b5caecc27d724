import { BulldogError } from "../../protocol/errors.ts";
import { type AgentSpec, type IssueSpec, ONE_SHOT_HARNESS } from "../../protocol/issue.ts";
import type { RuntimeMode } from "../../protocol/spend.ts";
import { ensureAgent } from "../company/agents.ts";
import { hasIssue, loadIssue } from "../rows.ts";
import { type Db, escapeId, type Row } from "../tables.ts";

/** An agent that may run an issue. Issues with the same list of these wait, or go, together. */
export interface Candidate {
  id: string;
  account: string;
  /** The modes that it can run in, the preferred one first. */
  modes: RuntimeMode[];
}

export type Lane = Pick<Row<"issues">, "company_id" | "agent_id" | "lane_json">;

export const laneOf = ({ lane_json }: Lane): Candidate[] => JSON.parse(lane_json);

/** A one-shot command cannot be held to a work mode, permissions, a cost or a contract, so it never stands in under one. */
export function modesOf(spec: IssueSpec, agent: AgentSpec = spec.agent): RuntimeMode[] {
  if (spec.oneShot || agent.harness === ONE_SHOT_HARNESS) return ["legacy"];
  const isPlain = spec.mode === "standard" && spec.permissions === "approve-all";
  const canStandIn = agent.oneShot && isPlain && !spec.limits.maxCostUsd && !spec.contract;
  return canStandIn ? ["native", "legacy"] : ["native"];
}

export const agentsOf = ({ agent, fallback }: IssueSpec): AgentSpec[] => [agent, ...fallback];

async function budgetIssueOf(tx: Db, companyId: string, parentId: string): Promise<string> {
  if (!(await hasIssue(tx, companyId, escapeId(parentId))))
    throw new BulldogError("not_found", `There is no issue "${parentId}" to be the parent.`);
  return (await loadIssue(tx, parentId)).budget_issue_id ?? parentId;
}

/** The columns of a new issue that say who runs it and whose limits it spends. */
export async function assignAgent(
  tx: Db,
  companyId: string,
  spec: IssueSpec,
): Promise<Pick<Row<"issues">, "agent_id" | "lane_json" | "place" | "budget_issue_id">> {
  const lane: Candidate[] = [];
  for (const agent of agentsOf(spec)) {
    const id = await ensureAgent(tx, companyId, agent);
    lane.push({ id, account: agent.account ?? escapeId(agent.harness), modes: modesOf(spec, agent) });
  }
  return {
    agent_id: (lane[0] as Candidate).id,
    lane_json: JSON.stringify(lane),
    place: spec.on ?? "",
    budget_issue_id: spec.parent ? await budgetIssueOf(tx, companyId, spec.parent) : null,
  };
}
