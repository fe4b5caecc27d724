import * as z from "zod";
import { anyObject, name, natural, stableCode, stableId, text, uniqueArray } from "./fields.ts";

export const disposition = z.enum(["done", "blocked", "needs_review", "yielded"]);
export type Disposition = z.infer<typeof disposition>;

const completionClaim = z.looseObject({
  contractRevision: text,
  objectiveSatisfied: z.boolean(),
  criteria: z.array(
    z.looseObject({
      criterionId: text,
      status: z.enum(["satisfied", "not_satisfied", "unknown"]),
      evidenceRefs: z.array(z.string()),
      explanation: z.string().optional(),
    }),
  ),
  remainingWork: z.array(z.looseObject({ description: text, blocksCompletion: z.boolean() })),
});

const verification = z.looseObject({
  commandOrCheck: text,
  status: z.enum(["passed", "failed", "not_run"]),
  reasonCode: z
    .enum([
      "environment_unavailable",
      "tool_unavailable",
      "dependency_missing",
      "permission_denied",
      "credential_missing",
      "policy_restricted",
      "external_service_unavailable",
      "budget_exhausted",
      "other",
    ])
    .optional(),
  detail: z.string().optional(),
  artifactRef: z.string().optional(),
});

const blocker = z.looseObject({
  reasonCode: text,
  owner: z.looseObject({ kind: z.enum(["agent", "user", "system", "external"]), name: text }),
  unblockAction: text,
  scope: z.enum(["current_track", "task_wide"]),
});

const attentionRequest = z.looseObject({
  kind: text.optional(),
  summary: text.optional(),
  ownerClass: z.enum(["human", "agent", "external_system"]).optional(),
  targetAgentId: text.optional(),
});

const continuation = z.looseObject({
  kind: z.enum(["same_agent", "retry", "delegated_issue", "response_wake", "monitor"]),
  summary: text,
  idempotencyKey: text,
});

/** What the agent reports. It is a claim, and sets no status. */
export const runResult = z
  .looseObject({
    schema: z.literal("paperclip.run_result.v1"),
    reportedWorkDisposition: disposition,
    summary: name(12_000),
    completionClaim,
    evidence: z.array(anyObject),
    verification: z.array(verification),
    attentionRequests: z.array(attentionRequest),
    artifacts: z.array(z.looseObject({ kind: text, ref: text, title: z.string().optional() })),
    blocker: blocker.optional(),
    continuation: continuation.optional(),
  })
  .refine((result) => result.reportedWorkDisposition !== "blocked" || result.blocker, {
    path: ["blocker"],
    message: "A blocked result needs a blocker",
  })
  .refine((result) => result.reportedWorkDisposition !== "yielded" || result.continuation, {
    path: ["continuation"],
    message: "A yielded result needs a continuation",
  });
export type RunResult = z.infer<typeof runResult>;

const stopReason = z.looseObject({
  schema: z.literal("paperclip.prp.stop_reason.v1"),
  schemaVersion: z.literal(1),
  receiptId: stableId(240),
  kind: z.enum(["budget", "cost"]),
  code: stableCode,
  retryable: z.boolean(),
  decisionId: stableId(240),
  limitClass: z.enum(["company_monthly", "actor_monthly", "project_monthly", "run_cost", "provider_quota"]),
  aggregate: z.looseObject({
    unit: z.enum(["cents", "usd_micros", "tokens"]),
    observed: natural,
    limit: natural,
    window: z.enum(["run", "monthly_utc", "provider_window"]),
  }),
  relatedReceiptIds: uniqueArray(stableId(240)).optional(),
});

export const terminalState = z.looseObject({
  schema: z.literal("paperclip.prp.terminal.v1"),
  turnTerminalState: z.enum(["completed", "failed", "interrupted", "cancelled"]),
  runTerminalState: z.enum(["succeeded", "failed", "cancelled"]),
  reportedWorkDisposition: disposition,
  workAssessmentId: text.optional(),
  statusDecisionId: text.optional(),
  stopReason: stopReason.optional(),
});
export type TerminalState = z.infer<typeof terminalState>;
export type TurnState = TerminalState["turnTerminalState"];
export type RunState = TerminalState["runTerminalState"];
