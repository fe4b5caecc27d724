import * as z from "zod";
import * as activity from "./activity.ts";
import { type EventType, V1_EVENT_TYPES, V2_EVENT_TYPES } from "./event-types.ts";
import { anyObject, checkPayload, name, positive, timestamp } from "./fields.ts";
import { goalCapability, goalSnapshot } from "./goal.ts";
import { runResult, terminalState } from "./result.ts";
import { semanticToolPayload } from "./semantic-tool.ts";

type Payloads = Partial<Record<EventType, z.ZodType>>;

const V1_PAYLOADS: Payloads = {
  "plan.updated": activity.plan,
  "tool.execution.started": activity.toolExecution,
  "tool.execution.progressed": activity.toolExecution,
  "tool.execution.completed": activity.toolExecution,
  "research.started": activity.research,
  "research.progressed": activity.research,
  "research.completed": activity.research,
  "delegation.started": activity.delegation,
  "delegation.updated": activity.delegation,
  "delegation.completed": activity.delegation,
  "model.route.changed": activity.modelRoute,
  "model.verification.updated": activity.modelVerification,
  "context.compacted": activity.contextCompacted,
  "artifact.viewed": activity.artifactViewed,
  "artifact.generated": activity.artifactGenerated,
  "review.mode.changed": activity.reviewMode,
  "hook.started": activity.hook,
  "hook.completed": activity.hook,
  "memory.citation.referenced": activity.memoryCitation,
  "safety.review.started": activity.safetyReview,
  "safety.review.completed": activity.safetyReview,
  "terminal.input.sent": activity.terminalInput,
  "wait.started": activity.wait,
  "wait.completed": activity.wait,
  "provider.notice.recorded": activity.providerNotice,
  "workspace.file.referenced": activity.fileReference,
  "workspace.change.updated": activity.workspaceDiff,
  "workspace.diff.recorded": activity.workspaceDiff.extend({ complete: z.literal(true) }),
  "semantic_tool.input": semanticToolPayload("input"),
  "semantic_tool.result": semanticToolPayload("result"),
  "semantic_tool.reconciled": semanticToolPayload("reconciled"),
  "mcp_app.tool_input": semanticToolPayload("input"),
  "mcp_app.tool_result": semanticToolPayload("result"),
  "run.result.proposed": runResult,
  "run.terminal": terminalState,
};

const goalPayload = z.looseObject({ goal: goalSnapshot.nullable() });

const V2_PAYLOADS: Payloads = {
  "session.goal.snapshot": goalPayload,
  "session.goal.updated": goalPayload,
  "session.capabilities.updated": z.looseObject({ sessionGoals: goalCapability }),
};

const envelope = {
  sourceEventId: name(160),
  sourceSeq: positive,
  sourceInstanceId: name(160),
  sourceKind: z.enum(["runner", "control_plane"]),
  runId: name(160),
  normalizedSessionId: name(160).optional(),
  priority: z.literal([0, 1, 2]),
  emittedAt: timestamp,
  observedAt: timestamp.optional(),
  debug: anyObject.optional(),
};

const eventV1 = z.looseObject({
  ...envelope,
  schema: z.literal("paperclip.prp.event.v1"),
  schemaVersion: z.literal(1),
  eventType: z.enum(V1_EVENT_TYPES),
  turnId: name(240).optional(),
  itemId: name(240).optional(),
  payload: z.looseObject({
    channel: z.enum(["progress", "final", "summary", "detail", "unknown"]).optional(),
    providerPhase: z.string().optional(),
    providerMethod: z.string().optional(),
  }),
});

const eventV2 = z.looseObject({
  ...envelope,
  schema: z.literal("paperclip.prp.event.v2"),
  schemaVersion: z.literal(2),
  eventType: z.enum(V2_EVENT_TYPES),
  turnId: name(160).optional(),
  itemId: name(160).optional(),
  payload: anyObject,
});

export const prpEvent = z.discriminatedUnion("schema", [eventV1, eventV2]).superRefine((event, context) => {
  const payloads = event.schemaVersion === 1 ? V1_PAYLOADS : V2_PAYLOADS;
  checkPayload(payloads[event.eventType], event.payload, context);
});
export type PrpEvent = z.infer<typeof prpEvent>;

/** An event as the server stores and streams it. `seq` runs from 1 with no gap within a run. */
export type StoredEvent = PrpEvent & { seq: number };
