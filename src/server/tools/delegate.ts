import { buildContract } from "../../authority/contract.ts";
import { readIfPresent, writePrivate } from "../../host/home.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { AgentSpec } from "../../protocol/issue.ts";
import type { ToolInput } from "../../protocol/tools.ts";
import { findAgent } from "../../store/agents.ts";
import { createIssue } from "../../store/issues.ts";
import { awaitBase, requireRoomToDelegate } from "../../store/lineage.ts";
import { findIssue } from "../../store/rows.ts";
import { settleMode } from "../one-shot.ts";
import type { Scope } from "./handlers.ts";

async function chooseAgent({ tx, run, spec }: Scope, assignee: string | undefined): Promise<AgentSpec> {
  if (assignee === undefined || assignee === run.agent_id) return spec.agent;
  const { agent } = await findAgent(tx, run.company_id, assignee);
  if (spec.permissions !== "approve-all" && agent.harness !== spec.agent.harness)
    throw new BulldogError(
      "tool_denied",
      "This task's permissions were set for your harness, so it cannot go to another.",
    );
  return agent;
}

/** The child has the parent's sandbox, permissions, variables, protected paths, review and budget. */
export async function createTask(scope: Scope, input: ToolInput<"create_task">): Promise<object> {
  const { tx, home, run, issue, spec: parent } = scope;
  const { title, description, status, checks = parent.checks, blockedByTaskIds = [] } = input;
  await requireRoomToDelegate(tx, issue);
  const spec = await settleMode(tx, run.company_id, {
    ...parent,
    task: [title, description].filter(Boolean).join("\n\n"),
    // Only an operator may lend an agent the user's own harness home.
    agent: { ...(await chooseAgent(scope, input.assigneeActorId)), home: undefined },
    checks,
    contract: undefined,
    reasoning: undefined,
    after: blockedByTaskIds,
    parent: issue.id,
  });
  const id = crypto.randomUUID();
  const isBacklog = status === "backlog";
  await createIssue(tx, run.company_id, spec, spec.oneShot ? null : buildContract(id, spec), {
    id,
    backlog: isBacklog,
  });
  await awaitBase(tx, { company_id: run.company_id, issue_id: id }, run.id);
  const child = await findIssue(tx, run.company_id, id);
  writePrivate(home.variables(id), readIfPresent(home.variables(issue.id)) ?? "{}");
  if (!isBacklog) scope.waitFor({ kind: "delegated_issue", summary: "Waiting for delegated tasks." });
  return { taskId: id, key: child.key, status: child.status };
}
