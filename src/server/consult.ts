// Puts one agent's question to another, as a delegated issue.
import { buildContract } from "../authority/contract.ts";
import { readIfPresent, writePrivate } from "../host/home.ts";
import type { IssueSpec } from "../protocol/issue.ts";
import { findAgent } from "../store/agents.ts";
import { createIssue } from "../store/issues.ts";
import type { Row } from "../store/tables.ts";
import type { Context } from "./context.ts";

/** Runs inside the decision's transaction, and returns the new issue's id. */
export async function consult(
  { db, home, issue }: Context & { issue: Row<"issues"> },
  agentId: string,
  task: string,
): Promise<string> {
  const id = crypto.randomUUID();
  const { agent } = await findAgent(db, issue.company_id, agentId);
  const parent: IssueSpec = JSON.parse(issue.spec_json);
  const spec: IssueSpec = {
    ...parent,
    task,
    // Only an operator may lend an agent the user's own harness home.
    agent: { ...agent, home: undefined },
    fallback: [],
    after: [],
    parent: issue.id,
    mode: "ask",
    workspace: { ...parent.workspace, base: issue.head_commit ?? parent.workspace.base },
    checks: [],
    review: false,
    contract: undefined,
  };
  writePrivate(home.variables(id), readIfPresent(home.variables(issue.id)) ?? "{}");
  await createIssue(db, issue.company_id, spec, buildContract(id, spec));
  return id;
}
