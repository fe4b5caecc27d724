// What a person can do to an issue. A person's word is a trigger like any other: the arbiter decides what follows.

import { buildContract } from "../../authority/contract.ts";
import type { Action, ActionRequest } from "../../protocol/actions.ts";
import { type CancelScope, isTerminal } from "../../protocol/authority.ts";
import { canonicalJson } from "../../protocol/canonical.ts";
import type { ContractTerms } from "../../protocol/contract.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { IssueStatus } from "../../protocol/issue.ts";
import { isLaunched } from "../../protocol/place.ts";
import type { IssueView } from "../../protocol/views.ts";
import { closeRequests } from "../../store/decisions/attention.ts";
import { liftDelay } from "../../store/dispatch/queue.ts";
import { logActivity } from "../../store/issues/activity.ts";
import { addContract, latestContract } from "../../store/issues/contracts.ts";
import { listBlockers } from "../../store/issues/dependencies.ts";
import { loadIssueView } from "../../store/issues/views.ts";
import { queuedWake } from "../../store/issues/waits.ts";
import { withdrawInteractions } from "../../store/people/interactions.ts";
import { findIssue, ownerOf } from "../../store/rows.ts";
import { isPending, queueCommand } from "../../store/runs/commands.ts";
import { markCancelling } from "../../store/runs/live-runs.ts";
import type { Context } from "../context.ts";
import { arbitrate, type Held, hasResult, intervene, isLive, isWaiting, refuse } from "../decisions/arbitrate.ts";
import { admitPlace } from "../issues/places.ts";
import { refreshVariables } from "./answers.ts";
import { judge } from "./review.ts";

/** The issue shows the cancel only once the run's processes are gone and its work is saved. */
async function stopRun({ db, run }: Held, scope: "run" | "issue"): Promise<void> {
  if (!run || run.cancel_scope === scope || run.cancel_scope === "issue") return;
  await markCancelling(db, run.id, scope);
  if (!run.cancel_scope) await queueCommand(db, run.id, "run.cancel", {});
  await logActivity(db, run, "board", "run.cancel_requested", { runId: run.id, scope });
}

async function cancel(held: Held, scope: CancelScope, message: string | undefined): Promise<void> {
  const { db, issue, run } = held;
  const isRunning = await isLive(held);
  if (scope === "issue" && issue.status === "done") refuse(issue, "There is nothing to cancel.");
  if (scope === "issue" && issue.status === "cancelled") return;
  if (isRunning && scope !== "turn") return stopRun(held, scope);
  if (scope === "run" && run?.cancel_scope && !(await queuedWake(db, issue.id))) return;
  if (scope !== "issue" && (!isRunning || run?.cancel_scope)) refuse(issue, `No ${scope} is under way.`);
  if (scope === "turn" && (await isPending(db, issue.checkout_run_id, "turn.interrupt", { message }))) return;
  await arbitrate(held, { kind: "board_user", action: "cancel", scope, message });
}

async function retry(held: Held, { message }: ActionRequest): Promise<void> {
  const { db, issue } = held;
  if (await liftDelay(db, issue, message)) return;
  if (issue.checkout_run_id || (await queuedWake(db, issue.id)))
    refuse(issue, `Follow it with \`bulldog wait ${issue.key}\`.`);
  await arbitrate(held, { kind: "board_user", action: "retry", message });
}

async function reassess(held: Held): Promise<void> {
  const { issue } = held;
  if (isTerminal(issue.status) || issue.checkout_run_id || !(await hasResult(held)))
    refuse(issue, "Only an open issue whose last run has reported can be judged again.");
  await arbitrate(held, { kind: "board_user", action: "reassess" });
}

async function writeStatus(held: Held, status: IssueStatus, message: string | undefined): Promise<void> {
  if (held.issue.status === status) return;
  if (status === "cancelled") return cancel(held, "issue", message);
  if (status === "done" && (await isLive(held))) await stopRun(held, "run");
  await arbitrate(held, { kind: "board_user", action: "status", status, message });
}

function perform(held: Held, action: Action, request: ActionRequest): Promise<void> {
  switch (action) {
    case "cancel":
      return cancel(held, request.scope ?? "issue", request.message);
    case "retry":
      return retry(held, request);
    case "reassess":
      return reassess(held);
    case "status":
      if (!request.status) throw new BulldogError("bad_request", "status: Name the status to set.");
      return writeStatus(held, request.status, request.message);
    case "approve":
    case "reject":
      return judge(held, action, request);
  }
}

export async function act(
  context: Context,
  companyId: string,
  name: string,
  action: Action,
  request: ActionRequest,
): Promise<IssueView> {
  const { db } = context;
  const { id, place } = await findIssue(db, companyId, name);
  // Its environment may have been removed since, or left behind by a copy. The issue would wait for ever.
  if (action === "retry" && isLaunched(place)) await admitPlace(context, companyId, place);
  const { status } = await intervene(context, id, async (held) => {
    if (request.by)
      await logActivity(held.db, ownerOf(held.issue), "board", "person.acted", { action, by: request.by });
    await perform(held, action, request);
    refreshVariables(held, request.variables);
    return held.issue;
  });
  const isCancel =
    action === "cancel"
      ? (request.scope ?? "issue") === "issue"
      : action === "status" && request.status === "cancelled";
  const children = isCancel && status !== "done" ? await listBlockers(db, id) : [];
  for (const child of children.filter((each) => each.kind === "child" && !isTerminal(each.status)))
    await act(context, companyId, child.id, "cancel", {});
  return loadIssueView(db, companyId, id);
}

/** Changed terms make the next revision. What was asked under the last one is withdrawn, and the work judged again. */
export function reviseContract(context: Context, issueId: string, terms: ContractTerms): Promise<void> {
  return intervene(context, issueId, async (held) => {
    const { db, issue } = held;
    const last = (await latestContract(db, issueId)) ?? refuse(issue, "A one-shot issue has no contract.");
    const build = buildContract.bind(null, issueId, JSON.parse(issue.spec_json), terms);
    if (canonicalJson(build(last.revision)) === last.contract_json) return;
    await addContract(db, ownerOf(issue), build(last.revision + 1), last.id);
    await logActivity(db, ownerOf(issue), "board", "contract.revised", { revision: last.revision + 1 });
    const isServers = (question: string): boolean => "attentionId" in JSON.parse(question);
    const withdrawn = await withdrawInteractions(
      db,
      issueId,
      (row) => row.gate !== null || isServers(row.question_json),
    );
    await closeRequests(db, issueId, () => true, "superseded");
    if ((withdrawn > 0 || issue.status === "in_review") && (await isWaiting(held)) && (await hasResult(held)))
      await arbitrate(held, { kind: "board_user", action: "reassess" });
  });
}
