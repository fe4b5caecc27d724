function family<P extends string, const N extends string>(prefix: P, ...names: N[]): `${P}.${N}`[] {
  return names.map((name) => `${prefix}.${name}` as const);
}

const COMMON = [
  ...family(
    "runner",
    "connected",
    "reconnected",
    "reconciled",
    "disconnected",
    "draining",
    "suspending",
    "suspended",
    "stopped",
    "diagnostic",
  ),
  "runtime.phase.changed",
  "sandbox.metric",
  ...family("workspace", "ready", "change.updated", "diff.recorded", "file.referenced"),
  ...family("harness", "starting", "ready", "exited", "diagnostic"),
  "plan.updated",
  ...family("tool", "execution.started", "execution.progressed", "execution.completed"),
  ...family("research", "started", "progressed", "completed"),
  ...family("delegation", "started", "updated", "completed"),
  ...family("model", "route.changed", "verification.updated"),
  "context.compacted",
  ...family("artifact", "viewed", "generated"),
  "review.mode.changed",
  ...family("hook", "started", "completed"),
  "memory.citation.referenced",
  ...family("safety", "review.started", "review.completed"),
  "terminal.input.sent",
  ...family("wait", "started", "completed"),
  "provider.notice.recorded",
  ...family("session", "starting", "started", "resuming", "resumed", "reconciled", "updated", "closed", "failed"),
  ...family("turn", "submitted", "accepted", "started", "completed", "failed", "interrupted", "cancelled"),
  ...family("item", "started", "delta", "completed", "failed"),
  "usage.reported",
  ...family("semantic_tool", "input", "result"),
  ...family(
    "mcp_app",
    "discovered",
    "resource.resolved",
    "initializing",
    "ready",
    "tool_input",
    "tool_result",
    "action.requested",
    "action.resolved",
    "host_context.changed",
    "failed",
    "teardown",
  ),
  ...family("runtime_request", "created", "resolved", "expired", "cancelled"),
  ...family(
    "interaction",
    "request.proposed",
    "request.materialized",
    "request.rejected",
    "response.progressed",
    "response.resolved",
    "response.delivered",
  ),
  ...family("run", "attached", "detached", "result.proposed", "result.accepted", "result.rejected", "terminal"),
  ...family(
    "attention",
    "request.proposed",
    "request.routed",
    "request.resolved",
    "request.expired",
    "request.superseded",
  ),
  "work.assessment.recorded",
  ...family(
    "issue",
    "status.decision.recorded",
    "status.decision.applied",
    "status.decision.rejected",
    "status.decision.superseded",
  ),
] as const;

export const V1_EVENT_TYPES = [...COMMON, "runner.backpressure", "semantic_tool.reconciled"] as const;
export const V2_EVENT_TYPES = [
  ...COMMON,
  "session.capabilities.updated",
  "session.goal.snapshot",
  "session.goal.updated",
  "session.goal.cleared",
] as const;

export type V1EventType = (typeof V1_EVENT_TYPES)[number];
export type EventType = V1EventType | (typeof V2_EVENT_TYPES)[number];
