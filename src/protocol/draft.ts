import type { PrpEvent } from "./prp/event.ts";
import type { V1EventType } from "./prp/event-types.ts";

/** An event before its source gives it an identity and a place in the sequence. */
export interface EventDraft {
  eventType: V1EventType;
  payload: Record<string, unknown>;
  turnId?: string;
  itemId?: string;
}

export interface EventSource {
  runId: string;
  sessionId: string;
  sourceInstanceId: string;
  sourceKind: PrpEvent["sourceKind"];
}

function priorityOf(eventType: V1EventType): PrpEvent["priority"] {
  if (eventType === "item.delta" || eventType === "tool.execution.progressed") return 2;
  return /^(run|turn|session|issue)\./.test(eventType) ? 0 : 1;
}

/** Ids sort in sequence order, which keeps index writes on one page. */
export function stampEvent(source: EventSource, sourceSeq: number, draft: EventDraft, emittedAt: string): PrpEvent {
  return {
    schema: "paperclip.prp.event.v1",
    schemaVersion: 1,
    sourceEventId: `${source.sourceInstanceId}:${String(sourceSeq).padStart(10, "0")}`,
    sourceSeq,
    sourceInstanceId: source.sourceInstanceId,
    sourceKind: source.sourceKind,
    runId: source.runId,
    normalizedSessionId: source.sessionId,
    turnId: draft.turnId,
    itemId: draft.itemId,
    eventType: draft.eventType,
    priority: priorityOf(draft.eventType),
    emittedAt,
    payload: draft.payload,
  };
}
