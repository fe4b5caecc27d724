// The issues that an agent's work gives rise to: a delegated task, or a question for another agent.
import { buildContract } from "../../authority/contract.ts";
import { readIfPresent, writePrivate } from "../../host/home.ts";
import type { AgentProfile } from "../../protocol/agents.ts";
import type { AgentSpec, IssueSpec } from "../../protocol/issue.ts";
import { findAgent } from "../../store/company/agents.ts";
import { createIssue } from "../../store/issues/issues.ts";
import type { Row } from "../../store/tables.ts";
import type { Context } from "../context.ts";

type Parent = Pick<Context, "db" | "home"> & { issue: Row<"issues"> };

/** Only an operator may lend an agent the user's own harness home. */
const inPrivateHome = (agent: AgentSpec): AgentSpec => ({ ...agent, home: undefined });

/** On another harness a child has no key, and a login error of its own must not park the issues that have one. */
function lentTo(parent: IssueSpec, { agent, name }: AgentProfile): AgentSpec {
  return agent.harness === parent.agent.harness ? agent : { ...agent, account: `delegated-${name}` };
}

/**
 * A child has its parent's sandbox, permissions, protected paths, review and budget. It gets no value that its parent
 * lacks, so one that only `assignee` names stops the child until a person gives it.
 */
export function childSpec(issue: Row<"issues">, task: string, assignee?: AgentProfile): IssueSpec {
  const parent: IssueSpec = JSON.parse(issue.spec_json);
  const named = (field: "env" | "secrets"): string[] => [...new Set([...parent[field], ...(assignee?.[field] ?? [])])];
  return {
    ...parent,
    task,
    agent: inPrivateHome(assignee ? lentTo(parent, assignee) : parent.agent),
    fallback: parent.fallback.map(inPrivateHome),
    env: named("env"),
    secrets: named("secrets"),
    contract: undefined,
    reasoning: undefined,
    after: [],
    parent: issue.id,
  };
}

/** Returns the new issue's id. */
export async function createChild({ db, home, issue }: Parent, spec: IssueSpec, backlog = false): Promise<string> {
  const id = crypto.randomUUID();
  await createIssue(db, issue.company_id, spec, spec.oneShot ? null : buildContract(id, spec), { id, backlog });
  writePrivate(home.variables(id), readIfPresent(home.variables(issue.id)) ?? "{}");
  return id;
}

/** Runs inside the decision's transaction. The router has found that the agent fits, and that there is room. */
export async function consult(parent: Parent, agentId: string, question: string): Promise<string> {
  const { db, issue } = parent;
  const spec = childSpec(issue, question, await findAgent(db, issue.company_id, agentId));
  const workspace = { ...spec.workspace, base: issue.head_commit ?? spec.workspace.base };
  return createChild(parent, { ...spec, workspace, mode: "ask", fallback: [], checks: [], review: false });
}
