// The arbiter: a pure function from an assessment to a decision. The first line that matches wins.
import {
  type Assessment,
  type CancelScope,
  type Decision,
  isTerminal,
  type ReasonCode,
} from "../protocol/authority.ts";
import { BOARD } from "../protocol/contract.ts";
import { BulldogError } from "../protocol/errors.ts";
import type { IssueStatus } from "../protocol/issue.ts";
import { POLICY_VERSION } from "./contract.ts";
import * as path from "./paths.ts";
import { newRequests, openBlockers, openQuestions, unasked, unreadAnswers, unreadBlockers } from "./waiting.ts";

interface Line {
  when(a: Assessment): boolean;
  /** Null preserves the status. */
  status: IssueStatus | null | ((a: Assessment) => IssueStatus | null);
  reason: ReasonCode;
  effects(a: Assessment): path.Path;
  keepsPaths?: true;
}

const isFinalizing = ({ trigger }: Assessment): boolean => trigger.kind === "runner_finalizer";
const isComplete = (a: Assessment): boolean => a.isFinished && openBlockers(a).length === 0;
const written = ({ trigger }: Assessment): IssueStatus | null => ("status" in trigger ? trigger.status : null);
const exhausted = (a: Assessment): string | undefined =>
  newRequests(a).find(({ state }) => state === "exhausted")?.request.question;

function cancels(a: Assessment, scope: CancelScope): boolean {
  return "scope" in a.trigger ? a.trigger.scope === scope : isFinalizing(a) && a.run?.cancelScope === scope;
}

/** The lines of `status-authority-v1`. docs/status.md has them in words. */
const V1: Line[] = [
  // A person's word.
  {
    when: ({ trigger }) => trigger.kind === "board_user" && trigger.action === "retry",
    status: "in_progress",
    reason: "authorized_resume",
    effects: path.resume,
  },
  { when: (a) => written(a) !== null, status: written, reason: "board_status_write", effects: path.afterStatusWrite },
  {
    when: ({ issue }) => isTerminal(issue.status),
    status: null,
    reason: "prior_status_terminal_preserved",
    effects: () => [],
    keepsPaths: true,
  },
  {
    when: (a) => cancels(a, "issue"),
    status: "cancelled",
    reason: "cancellation_issue_authorized",
    effects: () => [...path.release(), { kind: "cancel_continuations" }],
  },
  {
    when: ({ run }) => run?.runState === "cancelled" || run?.cancelScope === "run",
    status: null,
    reason: "cancellation_run_only",
    effects: () => [{ kind: "release_run_resources", owner: BOARD, reason: "The run was cancelled." }],
  },
  {
    when: (a) => cancels(a, "turn"),
    status: null,
    reason: "cancellation_turn_only",
    effects: ({ trigger }) => [
      { kind: "accept_replacement_turn", message: "message" in trigger ? trigger.message : undefined },
    ],
    keepsPaths: true,
  },
  {
    when: (a) => isFinalizing(a) && a.run?.isOverruled === true,
    status: null,
    reason: "arbitration_conflict_reloaded",
    effects: () => [
      { kind: "schedule_reconciliation", owner: BOARD, reason: "A person set the status while the agent worked." },
    ],
    keepsPaths: true,
  },

  // A run that went wrong.
  {
    when: ({ run }) =>
      Boolean(run?.workspaceFailure) ||
      (run?.turnState === "completed" && run.runState === "failed" && run.failure?.code !== "runner_stopped"),
    status: null,
    reason: "finalization_failed_claim_preserved",
    effects: ({ run }) => path.recover((run?.workspaceFailure ?? run?.failure)?.message ?? "The work was not saved."),
  },
  {
    when: ({ run }) => run?.runState === "failed",
    status: null,
    reason: "run_failed_partial_evidence_preserved",
    effects: path.retryRun,
  },
  {
    when: ({ run }) => Boolean(run?.rejection),
    status: null,
    reason: "result_schema_rejected",
    effects: ({ run }) => path.recover(run?.rejection?.message ?? ""),
  },

  // Help that the agent waited or asked for.
  {
    when: (a) =>
      openBlockers(a).length === 0 && !a.isRefused && (a.trigger.kind === "dependency" || unreadBlockers(a).length > 0),
    status: "in_progress",
    reason: "dependency_resolved",
    effects: path.afterDependency,
  },
  {
    when: ({ trigger }) => trigger.kind === "monitor",
    status: null,
    reason: "attention_budget_exhausted",
    effects: () => [{ kind: "record_expiry", owner: BOARD, reason: "The agent's question expired with no answer." }],
  },
  {
    when: (a) => exhausted(a) !== undefined,
    status: null,
    reason: "attention_budget_exhausted",
    effects: (a) => path.recover(`The agent needs help that Bulldog could not find: "${exhausted(a)}"`),
  },
  {
    when: (a) => newRequests(a).some(({ state }) => state === "resolved"),
    status: "in_progress",
    reason: "attention_resolved_from_context",
    effects: path.afterSettledRequest,
  },
  {
    when: (a) => unasked(a, "agent").length > 0,
    status: "in_progress",
    reason: "attention_routed_to_agent",
    effects: path.askAgents,
  },

  // The report.
  {
    when: (a) => a.isRefused || (a.gaps.length > 0 && a.contract.incompleteCriteriaPolicy !== "require_review"),
    status: "in_progress",
    reason: "completion_evidence_incomplete",
    effects: path.repair,
  },
  {
    when: (a) => a.unreadInput || unreadAnswers(a).length > 0,
    status: "in_progress",
    reason: "live_continuation_registered",
    effects: path.afterInput,
  },
  {
    when: (a) => a.isFinished && a.openGates.length > 0,
    status: "in_review",
    reason: "governed_gate_pending",
    effects: path.askGates,
  },
  {
    when: (a) => path.hasQuestions(a) && a.disposition !== "blocked",
    status: (a) => (a.isFinished ? "in_review" : "in_progress"),
    reason: "attention_requires_human_authority",
    effects: path.askPeople,
  },
  {
    when: (a) => a.isFinished && a.reviewer !== null,
    status: "in_review",
    reason: "completion_review_required",
    effects: path.askReviewer,
  },
  {
    when: (a) => isComplete(a) && !isFinalizing(a),
    status: "done",
    reason: "decision_superseded_by_new_evidence",
    effects: path.release,
  },
  {
    when: (a) => isComplete(a) && a.criteria.every(({ required, outcome }) => !required || outcome === "accepted"),
    status: "done",
    reason: "completion_contract_satisfied",
    effects: path.release,
  },
  { when: isComplete, status: "done", reason: "completion_claim_policy_accepted", effects: path.release },
  {
    when: (a) => a.disposition === "blocked" && path.hasOtherTrack(a),
    status: "in_progress",
    reason: "turn_waiting_other_track_live",
    effects: path.otherTrack,
  },
  {
    when: (a) => a.disposition === "blocked" || a.isFinished,
    status: "blocked",
    reason: "task_wide_blocker_bound",
    effects: path.bindBlocker,
  },
  {
    when: (a) => a.disposition === "yielded",
    status: "in_progress",
    reason: "live_continuation_registered",
    effects: path.afterYield,
  },
];

const POLICIES: Record<string, Line[]> = { [POLICY_VERSION]: V1 };

export function decide(assessment: Assessment): Decision {
  const { policyVersion } = assessment.contract;
  const lines = POLICIES[policyVersion];
  if (!lines) throw new BulldogError("policy_unknown", `This Bulldog does not know the policy ${policyVersion}.`);
  const line = lines.find(({ when }) => when(assessment));
  const effects = line?.effects(assessment) ?? { noPath: "The run left nothing that could move the issue on." };
  if ("noPath" in effects)
    return { toStatus: null, reasonCode: "prior_status_preserved_no_live_path", effects: path.recover(effects.noPath) };
  const { status, reason, keepsPaths } = line as Line;
  const toStatus = typeof status === "function" ? status(assessment) : status;
  return { toStatus, reasonCode: reason, effects, keepsPaths };
}

/** A yield that only repeats questions that are still open needs no decision, and tells nobody twice. */
export function onlyRepeats(assessment: Assessment, { reasonCode, effects }: Decision): boolean {
  const requests = newRequests(assessment);
  return (
    assessment.disposition === "yielded" &&
    reasonCode === "attention_requires_human_authority" &&
    effects.every(({ kind }) => kind === "notify_owner") &&
    openQuestions(assessment).every(({ runId }) => runId !== assessment.run?.id) &&
    requests.length > 0 &&
    requests.every(({ canonicalId }) => canonicalId !== null)
  );
}
