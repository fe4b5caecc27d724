// The plain words for codes, which the CLI and the console share.

import type { Basis, CriterionOutcome, Hold, ReasonCode } from "./authority.ts";
import type { Axes } from "./decisions.ts";
import type { IssueStatus } from "./issue.ts";
import type { Proof, Receipt, Round } from "./proof.ts";
import type { DelayCode } from "./spend.ts";
import { count, nameSome } from "./text.ts";
import type { IssueRow, MergeOutcome } from "./views.ts";

/** Stands for any of the company's people. */
export const BOARD = "you";

export const spaced = (code: string): string => code.replaceAll("_", " ");

export const PHASES: Record<string, string> = {
  workspace_preparing: "Preparing the checkout",
  setup_running: "Running set-up",
  harness_starting: "Starting the agent",
  agent_working: "The agent is working",
  workspace_saving: "Saving the work",
  checks_running: "Running the checks",
};

export const ROUNDS: Record<Round, string> = {
  base: "before the work",
  result: "on the result",
  originals: "with protected files put back",
  tests_only: "with only the test changes",
};

export const OUTCOMES: Record<Receipt["status"], string> = {
  passed: "passed",
  failed: "failed",
  timed_out: "timed out",
  setup_failed: "failed in set-up",
  unavailable: "could not run",
};

export const BASES: Record<Basis, string> = {
  verified: "The checks fail without the agent's work and pass with it.",
  unbroken: "The checks pass, but they passed before too, so they do not show that the task is done.",
  reviewed: "You approved this work.",
  claimed: "This rests on the agent's word.",
};

export const HOLDS: Record<Hold, (proof: Proof | null) => string> = {
  no_tree: () => "The agent worked in its provider's workspace, so Bulldog has no files to check.",
  no_checks: () => "There is no check, so nothing shows that the work is right.",
  no_change: () => "The agent changed nothing.",
  needs_edited_tests: () => "The checks pass only with the agent's changes to protected files.",
  check_unavailable: () => "Bulldog could not run a check.",
  secret_in_diff: (proof) =>
    `The result, or an earlier commit on its branch, seems to hold a secret, in ${nameSome(proof?.secretPaths ?? [])}.`,
  submodule_changed: (proof) =>
    `The agent changed ${nameSome(proof?.changedSubmodules ?? [])}, a submodule, which has a branch of its own.`,
  no_report: () => "The agent never reported, even when reminded.",
};

/** At most 70 characters each. */
export const CAPTIONS: Record<ReasonCode, string> = {
  authorized_resume: "A person started it again.",
  board_status_write: "A person set the status.",
  prior_status_terminal_preserved: "It was already closed when the report came.",
  cancellation_issue_authorized: "A person cancelled it, or it lost a race.",
  cancellation_run_only: "A person cancelled the run, and left the issue open.",
  cancellation_turn_only: "A person interrupted the turn, and the run goes on.",
  arbitration_conflict_reloaded: "A person set the status first, and that stands.",
  finalization_failed_claim_preserved: "The work could not be saved or checked. The report is kept.",
  run_failed_partial_evidence_preserved: "The run broke off. Its work is kept for the next one.",
  result_schema_rejected: "The report was not safe to assess.",
  dependency_resolved: "The issues that it waited for have ended.",
  attention_budget_exhausted: "Nobody is left to answer the agent's request.",
  attention_resolved_from_context: "The request was settled from the record, or by a retry.",
  attention_routed_to_agent: "Another agent was asked.",
  completion_evidence_incomplete: "The evidence does not meet the contract.",
  governed_gate_pending: "The contract needs an approval.",
  attention_requires_human_authority: "Only a person can answer the agent's request.",
  completion_review_required: "A person must judge the work.",
  decision_superseded_by_new_evidence: "New evidence meets the contract.",
  completion_contract_satisfied: "The evidence meets the contract.",
  completion_claim_policy_accepted: "The contract accepts the agent's claim.",
  turn_waiting_other_track_live: "The blocker leaves other work to do.",
  task_wide_blocker_bound: "Nothing can go on until the blocker clears.",
  live_continuation_registered: "The agent goes on in a new run.",
  prior_status_preserved_no_live_path: "Nothing is left that could move it on by itself.",
};

/** A newer server may give a code that this table lacks. */
export function describeDecision(
  { toStatus, reasonCode }: { toStatus: IssueStatus | null; reasonCode: ReasonCode },
  from: IssueStatus,
): string {
  const move = toStatus && toStatus !== from ? `Moved to ${spaced(toStatus)}` : `Kept ${spaced(from)}`;
  return `${move}. ${CAPTIONS[reasonCode] ?? `The reason is ${spaced(reasonCode)}.`}`;
}

export function describeAxes({ turn, run, reportedDisposition, issueStatus }: Axes): string {
  const axes = { turn, run, reported: reportedDisposition, issue: issueStatus };
  return Object.entries(axes)
    .map(([label, value]) => `${label}: ${spaced(value ?? "none")}`)
    .join(", ");
}

export function describeCriterion({ id, claimed, met, outcome, reason }: CriterionOutcome): string {
  const claim = claimed ? `claimed ${spaced(claimed)}` : "not claimed";
  const finding =
    met && outcome !== "accepted" ? "met on that claim" : `${met ? "met" : "not met"} (${spaced(reason)})`;
  return `${id}: ${claim}; ${finding}`;
}

const DELAYS: Record<DelayCode, string> = {
  concurrency: "no free slot",
  paused: "paused",
  quota: "out of quota",
  login: "needs a login",
  environment: "environment failed",
  daily_budget: "daily budget spent",
  issue_budget: "budget spent",
  runner: "no free runner",
  runner_version: "runner's version differs",
  paperclip_runner_rollout_disabled: "native is off",
};

/** A wake that is due within this time is about to start, and needs no explaining. */
const SOON_MS = 2000;

/** Why an issue that has work to do is not running, if there is a reason to give. */
export function describeWait({ path }: Pick<IssueRow, "path">): string | undefined {
  if (path?.kind === "dependency") return path.reason;
  if (path?.kind !== "queued") return undefined;
  const until = path.delay ? path.delay.until : Date.parse(path.notBefore) > Date.now() + SOON_MS && path.notBefore;
  const timer = until && `Waiting until ${new Date(until).toLocaleString()}.`;
  return [path.delay?.reason, timer].filter(Boolean).join("\n") || undefined;
}

/** A few words for where an issue stands. */
export function stateOf({ status, basis, path }: IssueRow): string {
  if (path?.kind === "running") return path.cancelling ? "cancelling" : "running";
  if (path?.kind === "queued") return path.delay ? `queued (${DELAYS[path.delay.code]})` : "queued";
  if (path?.kind === "recovery" || path?.kind === "parked") return "stopped";
  if (path?.kind === "dependency" || (path?.kind === "interaction" && status === "in_progress")) return "waiting";
  return basis ? `${status}, ${basis}` : spaced(status);
}

export function describeMerge({ applied, commit, paths, sameAsChecked }: MergeOutcome): string {
  if (applied === "nothing") return "Your working tree already has this work.";
  const how = commit
    ? `as commit ${commit.slice(0, 10)}`
    : "as uncommitted edits, because your tree has changes of its own";
  const warning = sameAsChecked
    ? ""
    : "\nYour tree has moved on, so the merged tree is not the one that was checked. Run the checks again.";
  return `Merged ${count(paths.length, "file")} ${how}.${warning}`;
}
