// The records of status authority: what was found, and what follows from it.
import type { CanonicalRequest, InteractionView, NewInteraction, Routing } from "./attention.ts";
import type { Contract, Criterion, GovernedGate, Hold } from "./contract.ts";
import type { Failure } from "./errors.ts";
import type { IssueStatus } from "./issue.ts";
import type { Proof, Receipt } from "./proof.ts";
import type { Disposition, RunResult, RunState, TurnState } from "./prp/result.ts";

export type { Contract, Hold };

export type Basis = "verified" | "unbroken" | "reviewed" | "claimed";
export type CancelScope = "turn" | "run" | "issue";

export type Trigger =
  | { kind: "runner_finalizer" | "dependency" | "monitor" }
  | { kind: "interaction"; interactionId: string }
  | { kind: "board_user"; action: "retry" | "reassess"; message?: string }
  | { kind: "board_user"; action: "cancel"; scope: CancelScope; message?: string }
  | { kind: "board_user"; action: "status"; status: IssueStatus; message?: string };

export interface RunFacts {
  id: string;
  /** What this run was told besides the task. */
  message: string | null;
  turnState: TurnState;
  runState: RunState;
  cancelScope: "run" | "issue" | null;
  failure: Failure | null;
  /** Why the work could not be saved, delivered or finalized. */
  workspaceFailure: Failure | null;
  result: RunResult | null;
  /** Why the report was not safe to assess. */
  rejection: Failure | null;
  proof: Proof | null;
  /** A person wrote the issue's status while this run held it. */
  isOverruled: boolean;
}

/** What is left of an issue's allowances. A person's `retry` or `reject` refills them. */
export interface Budget {
  repairs: number;
  retries: number;
  yields: number;
  /** Waits at the gate for a quota, a login or a daily budget. */
  holds: number;
  tokens: number;
  /** Why no further run may start, if none may. */
  spent?: string;
}

export type Outcome = "accepted" | "rejected" | "unverifiable" | "missing";
export type WorkProductState = "pending" | "approved" | "merged" | "failed" | "changes_requested";

export interface InteractionFact extends InteractionView {
  /** The revision of the contract under which it was asked. */
  revision: number;
  /** The agent has been, or is about to be, told how it ended. */
  isRead: boolean;
}

export interface AttentionFact extends Routing {
  id: string;
  runId: string;
  request: CanonicalRequest;
  /** The open request that this one repeats. */
  canonicalId: string | null;
  /** The interaction or delegated issue that it is waiting on. */
  waitsOn: string | null;
  expiresAt: string;
}

/** An issue that this one waits for. */
export interface Blocker {
  id: string;
  key: string;
  kind: "after" | "child";
  status: IssueStatus;
  commit: string | null;
  summary: string | null;
  isRead: boolean;
}

/** The stored state that an assessment is made from. */
export interface Facts {
  issue: {
    id: string;
    status: IssueStatus;
    statusVersion: number;
    lastDecisionId: string | null;
    checkoutRunId: string | null;
    hasRun: boolean;
    /** False while the issue has only ever been given to one-shot agents. Nothing about it is then recorded. */
    isNative: boolean;
  };
  contract: Contract;
  /** The contract was revised while the run worked, so the run did not know what is asked now. */
  isContractStale: boolean;
  /** The latest run, once the runner has completed it. */
  run: RunFacts | null;
  budget: Budget;
  interactions: InteractionFact[];
  /** The latest run's requests, and any others that are still open. */
  attention: AttentionFact[];
  blockers: Blocker[];
  workProducts: { id: string; kind: string; state: WorkProductState }[];
  /** The events that the report cites. Only a check that Bulldog ran has a receipt. */
  citedEvents: { seq: number; receipt: Receipt | null }[];
  /** A person said something that the agent has not been given. */
  unreadInput: boolean;
}

export interface Finding {
  outcome: Outcome;
  reason: string;
}

export interface CriterionOutcome extends Criterion, Finding {
  claimed: "satisfied" | "not_satisfied" | "unknown" | null;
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
  /** The agent's own `verification` entries, in order. They decide nothing. */
  verification: Finding[];
  gaps: Gap[];
  holds: Hold[];
  /** A person turned this work down. */
  isRefused: boolean;
  openGates: GovernedGate[];
  /** Whose verdict is outstanding. */
  reviewer: string | null;
  /** What `done` would rest on. */
  basis: Basis;
}

/**
 * Why a run starts: `retry` follows a failed run, `restart` a stop of Bulldog itself, `resume` a person's word,
 * `answer` input that the agent has not read.
 */
export type WakeKind = "start" | "repair" | "retry" | "restart" | "held" | "yield" | "resume" | "answer" | "dependency";

/** `parked` names who can move an issue on when nothing has gone wrong with its work. */
export type WaitKind = "review" | "blocker" | "recovery" | "parked" | "dependency";

export interface Wake {
  wake: WakeKind;
  message: string | null;
  delayMs?: number;
  notBefore?: string;
  /** The interactions and blockers whose endings the message tells of. */
  tells?: string[];
}

export type Effect =
  | ({ kind: "enqueue_continuation" | "schedule_retry" } & Wake)
  | { kind: "enqueue_continuation" | "bind_blocker"; heldFor: "dependency" }
  | {
      kind:
        | "bind_reviewer"
        | "bind_blocker"
        | "record_finalization_error"
        | "record_expiry"
        | "schedule_reconciliation"
        | "release_run_resources";
      owner: string;
      reason: string;
    }
  | { kind: "create_interaction"; question: NewInteraction }
  | { kind: "create_delegated_issue"; attentionId: string; agentId: string; task: string }
  | { kind: "accept_replacement_turn"; message?: string }
  | { kind: "notify_owner" | "release_checkout" | "cancel_continuations" };

export type ReasonCode =
  | "authorized_resume"
  | "board_status_write"
  | "prior_status_terminal_preserved"
  | "cancellation_issue_authorized"
  | "cancellation_run_only"
  | "cancellation_turn_only"
  | "arbitration_conflict_reloaded"
  | "finalization_failed_claim_preserved"
  | "run_failed_partial_evidence_preserved"
  | "result_schema_rejected"
  | "dependency_resolved"
  | "attention_budget_exhausted"
  | "attention_resolved_from_context"
  | "attention_routed_to_agent"
  | "completion_evidence_incomplete"
  | "governed_gate_pending"
  | "attention_requires_human_authority"
  | "completion_review_required"
  | "decision_superseded_by_new_evidence"
  | "completion_contract_satisfied"
  | "completion_claim_policy_accepted"
  | "turn_waiting_other_track_live"
  | "task_wide_blocker_bound"
  | "live_continuation_registered"
  | "prior_status_preserved_no_live_path";

/** A change of status together with the live path that goes with it. */
export interface Move {
  /** Null preserves the issue's status. */
  toStatus: IssueStatus | null;
  effects: Effect[];
  /** Whatever the issue was waiting for still stands. */
  keepsPaths?: boolean;
}

export interface Decision extends Move {
  reasonCode: ReasonCode;
}

export type FinalizationPhase =
  | "observed"
  | "workspace_finalizing"
  | "ready_for_assessment"
  | "arbitrating"
  | "committed"
  | "retryable_failure"
  | "terminal_failure";

export const isTerminal = (status: IssueStatus): boolean => status === "done" || status === "cancelled";
