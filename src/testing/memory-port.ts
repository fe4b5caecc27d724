import { canonicalJson } from "../protocol/canonical.ts";
import { type EventDraft, stampEvent } from "../protocol/draft.ts";
import { BulldogError } from "../protocol/errors.ts";
import * as port from "../protocol/port.ts";
import * as rules from "../protocol/port-rules.ts";
import type { PrpEvent, StoredEvent } from "../protocol/prp/event.ts";
import type { RunIdentity } from "../protocol/run-input.ts";

/** What a control plane holds of one run. */
export interface RunSnapshot {
  /** In the control plane's order, each with its `seq`. */
  events: StoredEvent[];
  /** One for each stored result or finalization. A sound control plane never has two. */
  completions: Pick<port.CompleteRunInput, "result" | "terminal" | "failure">[];
}

/** Plain data, so it can be saved as JSON. */
export interface MemoryState {
  /** Without one, the first `openRun` sets it. */
  identity?: RunIdentity;
  sources?: string[];
  records?: rules.EventRecord[];
  completion?: string;
}

export interface MemoryControlPlane extends port.ControlPlanePort {
  /** Adds an event of the control plane's own. */
  record(draft: EventDraft): void;
  snapshot(): RunSnapshot;
}

const toRecord = (event: PrpEvent): rules.EventRecord => ({
  source_instance_id: event.sourceInstanceId,
  source_seq: event.sourceSeq,
  source_event_id: event.sourceEventId,
  event_json: canonicalJson(event),
});

function complete(state: MemoryState, input: port.CompleteRunInput): void {
  const { callerResultId, callerDedupeKey, ...content } = rules.parseInput(port.completeRunInput, input);
  if (!state.identity) throw rules.bindingMismatch();
  if (!rules.agrees(content.result, content.terminal))
    throw new BulldogError("native_finalization_invalid", rules.CONTRADICTION);
  state.completion ??= canonicalJson(content);
  if (state.completion !== canonicalJson(content))
    throw new BulldogError(rules.RESULT_CONFLICT.code, rules.RESULT_CONFLICT.message);
}

/** A port for one run, kept in `state`. It has no tools, and judges nothing. */
export function createMemoryControlPlane(state: MemoryState = {}): MemoryControlPlane {
  const { sources = [], records = [] } = state;
  Object.assign(state, { sources, records });
  const recordsOf = (sourceId: string): rules.EventRecord[] =>
    records.filter((each) => each.source_instance_id === sourceId);
  const cursorOf = (sourceId: string): number => rules.contiguousAfter(0, recordsOf(sourceId));
  const appendEvents = async (given: PrpEvent[]): Promise<port.AppendReceipt> => {
    const events = rules.parseInput(rules.eventBatch, given);
    const { sourceInstanceId } = events[0] as PrpEvent;
    if (!state.identity || !sources.includes(sourceInstanceId)) throw rules.bindingMismatch();
    rules.requireBound(state.identity, events);
    const fresh = rules.freshRecords(events.map(toRecord), records);
    if (fresh.length > 0 && state.completion) throw rules.runClosed();
    records.push(...fresh);
    const disposition = fresh.length > 0 ? "committed" : "duplicate";
    return { disposition, highestContiguousSourceSeq: cursorOf(sourceInstanceId) };
  };
  return {
    async openRun(input) {
      const { identity, sourceInstanceId } = rules.parseInput(port.openRunInput, input);
      state.identity ??= identity;
      rules.requireIdentity(state.identity, identity);
      sources.push(sourceInstanceId);
    },
    appendEvents,
    appendEvent: (event) => appendEvents([event]),
    async replayEvents(input) {
      const { runId, sourceInstanceId, afterSourceSeq, limit } = rules.parseInput(port.replayEventsInput, input);
      if (runId !== state.identity?.runId || !sources.includes(sourceInstanceId)) throw rules.bindingMismatch();
      const later = recordsOf(sourceInstanceId).filter((each) => each.source_seq > afterSourceSeq);
      const page = later.sort((a, b) => a.source_seq - b.source_seq).slice(0, limit);
      const events = page.map((each) => JSON.parse(each.event_json));
      return { events, highestContiguousSourceSeq: cursorOf(sourceInstanceId) };
    },
    completeRun: async (input) => complete(state, input),
    record(draft) {
      if (!state.identity) throw rules.bindingMismatch();
      const sourceInstanceId = rules.CONTROL_PLANE_SOURCE;
      const source = { ...state.identity, sourceInstanceId, sourceKind: "control_plane" as const };
      records.push(toRecord(stampEvent(source, cursorOf(sourceInstanceId) + 1, draft, new Date().toISOString())));
    },
    snapshot: () => ({
      events: records.map((each, at) => ({ ...JSON.parse(each.event_json), seq: at + 1 })),
      completions: state.completion ? [JSON.parse(state.completion)] : [],
    }),
  };
}
