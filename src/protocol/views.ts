// What the HTTP API returns.

import type { InteractionView } from "./attention.ts";
import type {
  Basis,
  CriterionOutcome,
  FinalizationPhase,
  Hold,
  ReasonCode,
  WaitKind,
  WakeKind,
  WorkProductState,
} from "./authority.ts";
import type { FinalizationView } from "./decisions.ts";
import type { Failure } from "./errors.ts";
import type { IssueSpec, IssueStatus } from "./issue.ts";
import type { Proof } from "./proof.ts";
import type { Disposition, RunResult, RunState, TurnState } from "./prp/result.ts";
import { type Delay, needsPerson, type RuntimeMode } from "./spend.ts";

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  /** Null when the harness reports no cost. */
  costUsd: number | null;
}

/** One line about an issue and its latest run. It holds no token, secret or host path. */
export interface IssueSummary {
  issueId: string;
  key: string;
  runId: string | null;
  attempts: number;
  branch: string | null;
  commit: string | null;
  basis: Basis | null;
  holds: Hold[];
  usage: Usage;
  resolvedMode: RuntimeMode | null;
  runtimeModeResolverVersion: string | null;
  runStatus: RunState | "running" | null;
  reportedWorkDisposition: Disposition | null;
  nativeResultId: string | null;
  nativeResultSha256: string | null;
  finalizationPhase: FinalizationPhase | null;
  assessmentId: string | null;
  decisionId: string | null;
  authoritativeDecision: ReasonCode | null;
  issueStatusBefore: IssueStatus | null;
  issueStatusAfter: IssueStatus;
  statusVersionBefore: number | null;
  statusVersionAfter: number;
  nativeEventCount: number;
  highestContiguousSourceSeq: number;
  nextEventSeq: number;
  workspaceFinalizeStatus: "succeeded" | "failed" | null;
  legacyAdapterInvocationCount: number;
}

/** What an open issue is waiting for. */
export type LivePath =
  | { kind: "running"; cancelling: boolean }
  | { kind: "queued"; notBefore: string; delay?: Delay }
  | { kind: WaitKind; owner: string; reason: string }
  | { kind: "interaction"; id: string; owner: string; reason: string };

export interface IssueRow {
  id: string;
  key: string;
  title: string;
  status: IssueStatus;
  basis: Basis | null;
  harness: string;
  /** Null once the issue is done or cancelled. */
  path: LivePath | null;
  createdAt: string;
  updatedAt: string;
}

export interface RunView {
  id: string;
  issueId: string;
  number: number;
  wake: WakeKind;
  agentId: string;
  /** Resolved when the run started. */
  mode: RuntimeMode;
  status: RunState | "running";
  failure: Failure | null;
  startedAt: string;
  endedAt: string | null;
}

/** The latest decision, with the claim and the evidence that it weighed. */
export interface Verdict {
  runId: string | null;
  reasonCode: ReasonCode;
  /** Null if the status was kept. */
  toStatus: IssueStatus | null;
  /** False while Bulldog is only observing. */
  isApplied: boolean;
  gaps: string[];
  turnState: TurnState | null;
  claim: RunResult | null;
  criteria: CriterionOutcome[];
  proof: Proof | null;
}

/** How the latest work was confined. */
export function sandboxOf({ spec, verdict, oneShotProof }: IssueView): IssueSpec["sandbox"] {
  return (oneShotProof ?? verdict?.proof)?.isIsolated ? "isolated" : spec.sandbox;
}

export interface WorkProduct {
  id: string;
  kind: string;
  title: string;
  state: WorkProductState;
}

export interface IssueView extends IssueRow {
  spec: IssueSpec;
  summary: IssueSummary;
  runs: RunView[];
  verdict: Verdict | null;
  /** False if only one-shot agents have had the issue. */
  native: boolean;
  /** What was saved and checked after the latest run, if that was one-shot. */
  oneShotProof: Proof | null;
  /** How far the latest run has come towards its decision. */
  finalization: FinalizationView | null;
  /** The questions and approvals that are pending. */
  interactions: InteractionView[];
  workProducts: WorkProduct[];
  /** The keys of the open issues that it waits for. */
  waitsFor: string[];
}

export interface ServerStatus {
  url: string;
  version: string;
  serverPid: number;
  runnerPid: number | null;
  running: number;
  queued: number;
}

export interface MergeOutcome {
  /** `commit` on a clean tree, uncommitted `edits` on a dirty one, `nothing` if the work is already there. */
  applied: "commit" | "edits" | "nothing";
  commit: string | null;
  paths: string[];
  /** False when the user's tree has moved on, so that no check has seen the merged tree. */
  sameAsChecked: boolean;
}

/** True when nothing more will happen to an issue until a person acts. */
export function isSettled({ path }: Pick<IssueRow, "path">): boolean {
  if (path?.kind === "queued") return needsPerson(path.delay);
  return path?.kind !== "running" && path?.kind !== "dependency";
}

/** The cursor after everything that an issue has so far. */
export const cursorAfter = ({ runs, summary }: IssueView): string =>
  `${Math.max(1, runs.length)}:${summary.nextEventSeq - 1}`;

export function branchOf(key: string): string {
  return `bulldog/${key}`;
}
