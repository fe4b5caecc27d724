// What the read API says about decisions. It gives codes; `wording.ts` has the words for them.
import type { AttentionRoute, AttentionState, CanonicalRequest, RouteAttempt } from "./attention.ts";
import type { CriterionOutcome, Effect, FinalizationPhase, Hold, ReasonCode, Trigger } from "./authority.ts";
import type { IssueStatus } from "./issue.ts";
import type { Disposition, RunState, TurnState } from "./prp/result.ts";

/** Four facts, none of which is ever copied into another. */
export interface Axes {
  turn: TurnState | null;
  run: RunState | "running" | null;
  reportedDisposition: Disposition | null;
  issueStatus: IssueStatus;
}

export type ApplicationState = "proposed" | "applied" | "superseded";
export type DeliveryState = "pending" | "delivered" | "cancelled";

export interface DecisionView {
  id: string;
  version: number;
  runId: string | null;
  createdAt: string;
  trigger: Trigger["kind"];
  applicationState: ApplicationState;
  reasonCode: ReasonCode;
  fromStatus: IssueStatus;
  /** Null if the status was kept. */
  toStatus: IssueStatus | null;
  axes: Axes;
  /** The start of the agent's own summary. */
  claim: string | null;
  contractRevision: number;
  policyVersion: string;
  criteria: CriterionOutcome[];
  holds: Hold[];
  effects: { kind: Effect["kind"]; targetId: string | null; deliveryState: DeliveryState | null }[];
  livePaths: { kind: PathKind; owner: string }[];
  livePathIntegrity: "satisfied" | "not_required" | "missing";
  assessmentId: string;
  supersedesDecisionId: string | null;
}

type PathKind =
  "continuation" | "retry" | "delegated_issue" | "interaction" | "review" | "blocker" | "recovery" | "parked";

export interface FinalizationView {
  runId: string;
  native: true;
  axes: Axes;
  claim: string | null;
  phase: FinalizationPhase | null;
  failureCode: string | null;
  attempt: number;
  maxAttempts: number;
  nextAttemptAt: string | null;
  recoveryOwner: string | null;
}

export interface AttentionView
  extends Pick<CanonicalRequest, "class" | "minimumAuthority" | "question" | "choices" | "scope"> {
  id: string;
  runId: string;
  version: number;
  state: AttentionState;
  route: AttentionRoute | null;
  resolver: string | null;
  /** The interaction or delegated issue that it waits on. */
  waitsOn: string | null;
  canRespondInline: boolean;
  expiresAt: string;
  attempts: RouteAttempt[];
  duplicates: { id: string; runId: string; version: number }[];
}

export type Actor = "board" | "agent" | "bulldog";

export interface ActivityEntry {
  seq: number;
  actor: Actor;
  action: string;
  /** Ids and codes only. */
  detail: Record<string, unknown>;
  createdAt: string;
}

/** A decision that was recorded and not applied, beside what trusting the agent's exit would have done. */
export interface Observation {
  issueKey: string;
  runId: string | null;
  decisionId: string;
  native: { status: IssueStatus; reasonCode: ReasonCode };
  /** Exit 0 is a run that ended without a failure, and it is taken to mean done. */
  legacy: { status: IssueStatus };
  differs: boolean;
}

export interface Page<T> {
  asOf: string;
  items: T[];
}
