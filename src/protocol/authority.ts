// The records of status authority: what was promised, what was found, and what follows from it.
import type { Failure } from "./errors.ts";
import type { IssueStatus } from "./issue.ts";
import type { Proof, Receipt } from "./proof.ts";
import type { Disposition, RunResult, RunState, TurnState } from "./prp/result.ts";

export interface Criterion {
  id: string;
  description: string;
  required: boolean;
  assessmentMode: "policy_backed_agent_claim" | "mechanical" | "board";
  /** The command whose receipt settles this criterion. */
  check?: string;
}

export interface Contract {
  schema: "paperclip.completion-contract.v1";
  issueId: string;
  revision: number;
  objective: string;
  policyVersion: string;
  criteria: Criterion[];
  completionAuthority: Criterion["assessmentMode"];
  incompleteCriteriaPolicy: "continue";
  risk: "low";
  /** Holds that the person waived in advance. */
  waivedHolds: Hold[];
}

/** A reason why a person must look before finished work counts as done. */
export type Hold =
  | "no_checks"
  | "no_change"
  | "needs_edited_tests"
  | "check_unavailable"
  | "secret_in_diff"
  | "submodule_changed"
  | "no_report";

export type Basis = "verified" | "unbroken" | "reviewed" | "claimed";

export type Trigger =
  | { kind: "runner_finalizer" }
  | { kind: "board_user"; action: "approve" | "reject" | "retry" | "cancel"; message?: string };

export interface RunFacts {
  id: string;
  /** What this run was told besides the task. */
  message: string | null;
  turnState: TurnState;
  runState: RunState;
  cancelScope: "issue" | null;
  failure: Failure | null;
  /** Why the work could not be saved or delivered. */
  workspaceFailure: Failure | null;
  result: RunResult | null;
  proof: Proof | null;
}

/** What is left of an issue's allowances. A person's `retry` or `reject` refills them. */
export interface Budget {
  repairs: number;
  retries: number;
  yields: number;
  tokens: number;
}

/** The stored state that an assessment is made from. */
export interface Facts {
  issue: {
    id: string;
    status: IssueStatus;
    statusVersion: number;
    lastDecisionId: string | null;
    checkoutRunId: string | null;
  };
  contract: Contract;
  /** The latest run, once the runner has completed it. */
  run: RunFacts | null;
  budget: Budget;
}

export interface CriterionOutcome extends Criterion {
  claimed: "satisfied" | "not_satisfied" | "unknown" | null;
  outcome: "accepted" | "rejected" | "unverifiable" | "missing";
  reason: string;
  met: boolean;
}

/** Something the agent must still do. */
export interface Gap {
  description: string;
  receipt?: Receipt;
}

/** An immutable snapshot from which the arbiter decides, with no other input. */
export interface Assessment extends Facts {
  trigger: Trigger;
  disposition: Disposition | null;
  /** The run succeeded, and the agent either reported that it had finished or did not report. */
  isFinished: boolean;
  criteria: CriterionOutcome[];
  gaps: Gap[];
  holds: Hold[];
  awaitsReview: boolean;
  /** What `done` would rest on. */
  basis: Basis;
}

/** Why a run starts: `retry` follows a failed run, `restart` a stop of Bulldog itself, `resume` a person's word. */
export type WakeKind = "start" | "repair" | "retry" | "restart" | "yield" | "resume";
export type WaitKind = "review" | "blocker" | "recovery";

export type Effect =
  | { kind: "enqueue_continuation" | "schedule_retry"; wake: WakeKind; message: string | null; delayMs: number }
  | { kind: "bind_reviewer" | "bind_blocker"; owner: string; reason: string }
  | { kind: "record_finalization_error"; owner: string; reason: string }
  | { kind: "notify_owner" | "release_checkout" | "release_run_resources" | "cancel_continuations" };

export type ReasonCode =
  | "authorized_resume"
  | "prior_status_terminal_preserved"
  | "cancellation_issue_authorized"
  | "cancellation_run_only"
  | "finalization_failed_claim_preserved"
  | "run_failed_partial_evidence_preserved"
  | "completion_evidence_incomplete"
  | "completion_review_required"
  | "decision_superseded_by_new_evidence"
  | "completion_contract_satisfied"
  | "completion_claim_policy_accepted"
  | "task_wide_blocker_bound"
  | "live_continuation_registered"
  | "prior_status_preserved_no_live_path";

export interface Decision {
  /** Null preserves the issue's status. */
  toStatus: IssueStatus | null;
  reasonCode: ReasonCode;
  effects: Effect[];
}

export type FinalizationPhase =
  "observed" | "workspace_finalizing" | "ready_for_assessment" | "arbitrating" | "committed";
