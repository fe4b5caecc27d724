import { type AgentView, misfit } from "../../protocol/agents.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { ToolInput } from "../../protocol/tools.ts";
import { findAgent } from "../../store/company/agents.ts";
import { awaitBase, requireRoomToDelegate } from "../../store/issues/lineage.ts";
import { findIssue } from "../../store/rows.ts";
import { childSpec, createChild } from "../issues/children.ts";
import { settleMode } from "../issues/open-issue.ts";
import type { Scope } from "./handlers.ts";

async function findAssignee({ tx, run, spec }: Scope, name: string | undefined): Promise<AgentView | undefined> {
  if (name === undefined || name === run.agent_id) return undefined;
  const assignee = await findAgent(tx, run.company_id, name);
  const reason = misfit(spec, assignee);
  if (reason) throw new BulldogError("tool_denied", reason);
  return assignee;
}

export async function createTask(scope: Scope, input: ToolInput<"create_task">): Promise<object> {
  const { tx, home, run, issue, spec: parent } = scope;
  const { title, description, checks = parent.checks, blockedByTaskIds: after = [] } = input;
  const isBacklog = input.status === "backlog";
  // A check is a command that runs unasked. And a backlog task never comes back to be judged by its parent's terms.
  if (input.checks && parent.permissions !== "approve-all")
    throw new BulldogError("tool_denied", "Under this task's permissions you cannot name checks. Leave them out.");
  if (input.checks && isBacklog)
    throw new BulldogError("tool_denied", "A backlog task keeps your task's checks. Leave them out.");
  const review = parent.review || (isBacklog && parent.contract !== undefined);

  await requireRoomToDelegate(tx, issue);
  const task = [title, description].filter(Boolean).join("\n\n");
  const inherited = childSpec(issue, task, await findAssignee(scope, input.assigneeActorId));
  const spec = await settleMode(tx, run.company_id, { ...inherited, checks, review, after });
  const id = await createChild({ db: tx, home, issue }, spec, isBacklog);
  await awaitBase(tx, { company_id: run.company_id, issue_id: id }, run.id);
  if (!isBacklog) scope.waitFor({ kind: "delegated_issue", summary: "Waiting for delegated tasks." });
  const { key, status } = await findIssue(tx, run.company_id, id);
  return { taskId: id, key, status };
}
