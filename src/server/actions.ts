// What a person can do to an issue.
import { buildContract } from "../authority/contract.ts";
import { writePrivate } from "../host/home.ts";
import type { Trigger } from "../protocol/authority.ts";
import { BulldogError } from "../protocol/errors.ts";
import type { IssueSpec, ResumeRequest, Variables } from "../protocol/issue.ts";
import { type IssueView, isSettled } from "../protocol/views.ts";
import { loadFacts } from "../store/finalizations.ts";
import { createIssue } from "../store/issues.ts";
import { requestCancel } from "../store/runs.ts";
import { loadIssueView } from "../store/views.ts";
import { arbitrate } from "./arbitrate.ts";
import type { Context } from "./context.ts";

export type Action = Extract<Trigger, { kind: "board_user" }>["action"];

export async function openIssue(
  { db, home, changes }: Context,
  companyId: string,
  spec: IssueSpec,
  variables: Variables,
): Promise<IssueView> {
  const id = crypto.randomUUID();
  writePrivate(home.variables(id), JSON.stringify(variables));
  await createIssue(db, companyId, spec, buildContract(id, spec));
  changes.state(id);
  return loadIssueView(db, companyId, id);
}

/** Returns false if the action has already had its effect, and throws if it can have none. */
function isNeeded(action: Action, issue: IssueView): boolean {
  const refuse = (advice: string): never => {
    throw new BulldogError("wrong_state", `Issue ${issue.key} is ${issue.status.replace("_", " ")}. ${advice}`);
  };
  switch (action) {
    case "cancel":
      return issue.status === "done" ? refuse("There is nothing to cancel.") : issue.status !== "cancelled";
    case "retry":
      return isSettled(issue) || refuse(`Follow it with \`bulldog wait ${issue.key}\`.`);
    case "approve":
    case "reject":
      if (action === "approve" && issue.basis === "reviewed") return false;
      return (
        issue.path?.kind === "review" || refuse(`Only work in review can be judged; see \`bulldog show ${issue.key}\`.`)
      );
  }
}

/** A person's word is a trigger like any other: the arbiter decides what follows from it. */
export async function act(
  context: Context,
  companyId: string,
  name: string,
  action: Action,
  request: ResumeRequest,
): Promise<IssueView> {
  const { db, home, changes } = context;
  for (;;) {
    const issue = await loadIssueView(db, companyId, name);
    if (!isNeeded(action, issue)) return issue;
    const facts = await loadFacts(db, issue.id);
    const { statusVersion, checkoutRunId, lastDecisionId } = facts.issue;
    if (checkoutRunId) {
      // The issue shows as cancelled only once the run's processes are gone and its work is saved.
      if (action !== "cancel" || !(await requestCancel(db, checkoutRunId))) continue;
      changes.state(issue.id);
    } else {
      if (statusVersion !== issue.summary.statusVersionAfter || lastDecisionId !== issue.summary.decisionId) continue;
      if (request.variables) writePrivate(home.variables(issue.id), JSON.stringify(request.variables));
      if (!(await arbitrate(context, companyId, facts, { kind: "board_user", action, message: request.message })))
        continue;
    }
    return loadIssueView(db, companyId, issue.id);
  }
}
