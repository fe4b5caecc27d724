// The arbiter: a pure function from an assessment to a decision. The first line that matches wins.
import type { Assessment, Decision, Effect, ReasonCode, WakeKind } from "../protocol/authority.ts";
import type { IssueStatus } from "../protocol/issue.ts";
import { repairMessage, retryMessage, yieldMessage } from "./feedback.ts";

const OWNER = "you";
const RETRY_DELAY_MS = 500;

/** Failures that a new run may well not meet. Any other waits for a person. */
const TRANSIENT = new Set([
  "harness_exited",
  "harness_error",
  "provider_error",
  "turn_interrupted",
  "runner_restarted",
  "runner_lost",
]);

/** Why a line's live path cannot be made. */
type NoPath = { noPath: string };

interface Line {
  when(a: Assessment): boolean;
  /** Null preserves the status. */
  status: IssueStatus | null;
  reason: ReasonCode;
  effects(a: Assessment): Effect[] | NoPath;
}

const asked = ({ trigger }: Assessment, action: string): boolean =>
  trigger.kind === "board_user" && trigger.action === action;
const recover = (reason: string): Effect[] => [{ kind: "record_finalization_error", owner: OWNER, reason }];
const release = (): Effect[] => [{ kind: "release_checkout" }];
const resume = (a: Assessment): Effect[] => [
  { kind: "enqueue_continuation", wake: "resume", message: repairMessage(a), delayMs: 0 },
];

function carryOn(a: Assessment, wake: WakeKind, message: string, left: number, spent: string): Effect[] | NoPath {
  if (left <= 0) return { noPath: spent };
  if (a.budget.tokens <= 0) return { noPath: "The issue has used up its tokens (--max-tokens)." };
  if (wake === "repair" || wake === "yield") return [{ kind: "enqueue_continuation", wake, message, delayMs: 0 }];
  return [{ kind: "schedule_retry", wake, message, delayMs: wake === "retry" ? RETRY_DELAY_MS : 0 }];
}

function retryRun(a: Assessment): Effect[] | NoPath {
  const { code = "", message = "The run failed." } = a.run?.failure ?? {};
  if (code === "runner_stopped") return carryOn(a, "restart", retryMessage(a), 1, message);
  return carryOn(a, "retry", retryMessage(a), TRANSIENT.has(code) ? a.budget.retries : 0, message);
}

function repair(a: Assessment): Effect[] | NoPath {
  if (asked(a, "reject")) return resume(a);
  return carryOn(a, "repair", repairMessage(a), a.budget.repairs, `No attempts are left. ${a.gaps[0]?.description}`);
}

const LINES: Line[] = [
  { when: (a) => asked(a, "retry"), status: "in_progress", reason: "authorized_resume", effects: resume },
  {
    when: ({ issue }) => issue.status === "done" || issue.status === "cancelled",
    status: null,
    reason: "prior_status_terminal_preserved",
    effects: () => [],
  },
  {
    when: (a) => asked(a, "cancel") || (a.trigger.kind === "runner_finalizer" && a.run?.cancelScope === "issue"),
    status: "cancelled",
    reason: "cancellation_issue_authorized",
    effects: () => [...release(), { kind: "cancel_continuations" }],
  },
  {
    when: ({ run }) => run?.runState === "cancelled",
    status: null,
    reason: "cancellation_run_only",
    effects: () => [{ kind: "release_run_resources" }, ...recover("The run was cancelled.")],
  },
  {
    when: ({ run }) =>
      Boolean(run?.workspaceFailure) ||
      (run?.turnState === "completed" && run.runState === "failed" && run.failure?.code !== "runner_stopped"),
    status: null,
    reason: "finalization_failed_claim_preserved",
    effects: ({ run }) => recover((run?.workspaceFailure ?? run?.failure)?.message ?? "The work could not be saved."),
  },
  {
    when: ({ run }) => run?.runState === "failed",
    status: null,
    reason: "run_failed_partial_evidence_preserved",
    effects: retryRun,
  },
  { when: (a) => a.gaps.length > 0, status: "in_progress", reason: "completion_evidence_incomplete", effects: repair },
  {
    when: (a) => a.isFinished && a.awaitsReview,
    status: "in_review",
    reason: "completion_review_required",
    effects: (a) => [
      { kind: "bind_reviewer", owner: OWNER, reason: a.holds.join(", ") || "review_requested" },
      { kind: "notify_owner" },
    ],
  },
  {
    when: (a) => a.isFinished && a.trigger.kind !== "runner_finalizer",
    status: "done",
    reason: "decision_superseded_by_new_evidence",
    effects: release,
  },
  {
    when: (a) => a.isFinished && a.criteria.every(({ outcome }) => outcome === "accepted"),
    status: "done",
    reason: "completion_contract_satisfied",
    effects: release,
  },
  {
    when: (a) => a.isFinished && a.criteria.every(({ met }) => met),
    status: "done",
    reason: "completion_claim_policy_accepted",
    effects: release,
  },
  {
    when: (a) => a.disposition === "blocked",
    status: "blocked",
    reason: "task_wide_blocker_bound",
    effects: ({ run }) => [
      { kind: "bind_blocker", owner: OWNER, reason: run?.result?.blocker?.unblockAction ?? "" },
      { kind: "notify_owner" },
    ],
  },
  {
    when: (a) => a.disposition === "yielded",
    status: "in_progress",
    reason: "live_continuation_registered",
    effects: (a) => carryOn(a, "yield", yieldMessage(a), a.budget.yields, "The agent kept yielding without finishing."),
  },
];

export function decide(assessment: Assessment): Decision {
  const line = LINES.find(({ when }) => when(assessment));
  const effects = line?.effects(assessment) ?? { noPath: "The run left nothing that could move the issue on." };
  if ("noPath" in effects)
    return { toStatus: null, reasonCode: "prior_status_preserved_no_live_path", effects: recover(effects.noPath) };
  const { status, reason } = line as Line;
  return { toStatus: status, reasonCode: reason, effects };
}
