import type { PrpEvent } from "./prp/event.ts";
import type { PrpCapabilities, PrpIdentity } from "./prp/fixture.ts";

export interface SessionItem {
  itemId: string;
  kind: string;
  status: "running" | "completed" | "failed";
  text: string;
}

export interface SessionRequest {
  requestId: string;
  requestKind: string;
  type: string;
  status: string;
  prompt: string;
}

export interface TimelineEntry extends Pick<PrpEvent, "sourceEventId" | "sourceSeq" | "eventType" | "emittedAt"> {
  position: number;
  itemId?: string;
  summary: string;
}

export interface SourceGap {
  sourceKey: string;
  expected: number;
  received: number;
  missingCount: number;
  missing: number[];
  truncated: boolean;
}

export interface SessionSnapshot {
  schema: "paperclip.prp.session-snapshot.v1";
  fixtureName: string;
  identity: PrpIdentity | null;
  capabilities: PrpCapabilities | null;
  runPhase: string;
  sessionState: string;
  turnState: string;
  activeTurnId: string | null;
  items: SessionItem[];
  requests: SessionRequest[];
  proposedResult: PrpEvent["payload"] | null;
  terminal: PrpEvent["payload"] | null;
  goal?: unknown;
  timeline: TimelineEntry[];
  sourceCursors: Record<string, number>;
  processedEventIds: string[];
  duplicateEventIds: string[];
  outOfOrderEventIds: string[];
  gaps: SourceGap[];
  integrity: "complete" | "gap_detected";
}

const MAX_LISTED_MISSING = 256;

const SESSION_STATES: Record<string, string> = {
  "session.starting": "starting",
  "session.resuming": "starting",
  "session.started": "running",
  "session.resumed": "running",
  "session.closed": "closed",
  "session.failed": "failed",
};

const OPEN_TURN_STATES: Record<string, string> = { submitted: "submitted", accepted: "accepted", started: "running" };

/** A long timeline shares one string for each type. */
const IN_WORDS: Record<string, string> = Object.create(null);

const textOr = (value: unknown, fallback: string): string => (typeof value === "string" ? value : fallback);

function summarize({ eventType, payload }: PrpEvent): string {
  IN_WORDS[eventType] ??= eventType.replaceAll(".", " ");
  const plain = IN_WORDS[eventType];
  switch (eventType) {
    case "runtime.phase.changed":
      return `Phase changed to ${textOr(payload.phase, "unknown").replaceAll("_", " ")}`;
    case "item.started":
      return `Started ${textOr(payload.kind, "item")}`;
    case "item.delta":
      return textOr(payload.text, plain);
    case "item.completed":
      return `Completed ${textOr(payload.kind, "item")}`;
    case "item.failed":
      return textOr(payload.message, plain);
    case "run.result.proposed":
      return textOr(payload.summary, plain);
    case "run.terminal":
      return `Run ${textOr(payload.runTerminalState, "ended")}`;
    default:
      return plain;
  }
}

/**
 * Folds a run's events into its snapshot, live or in replay. The snapshot depends on the events alone
 * (no clock, I/O or randomness) and no event is changed. It grows in place, so each event costs the same.
 */
export class SessionReducer {
  readonly snapshot: SessionSnapshot;
  readonly #seen = new Set<string>();
  readonly #repeated = new Set<string>();
  readonly #items = new Map<string, SessionItem>();
  readonly #requests = new Map<string, SessionRequest>();

  constructor(name = "Event log", identity: PrpIdentity | null = null, capabilities: PrpCapabilities | null = null) {
    this.snapshot = {
      schema: "paperclip.prp.session-snapshot.v1",
      fixtureName: name,
      identity,
      capabilities,
      runPhase: "queued",
      sessionState: "not_started",
      turnState: "not_started",
      activeTurnId: null,
      items: [],
      requests: [],
      proposedResult: null,
      terminal: null,
      timeline: [],
      sourceCursors: {},
      processedEventIds: [],
      duplicateEventIds: [],
      outOfOrderEventIds: [],
      gaps: [],
      integrity: "complete",
    };
  }

  /** Returns false for a repeated or late event, which is noted and has no other effect. */
  apply(event: PrpEvent): boolean {
    if (!this.#admit(event)) return false;
    const { timeline, processedEventIds } = this.snapshot;
    const { sourceEventId, sourceSeq, eventType, emittedAt, itemId } = event;
    const summary = summarize(event);
    processedEventIds.push(sourceEventId);
    timeline.push({ position: timeline.length + 1, sourceEventId, sourceSeq, eventType, emittedAt, itemId, summary });
    this.#project(event);
    return true;
  }

  #admit({ sourceEventId: id, sourceKind, sourceInstanceId, sourceSeq: received }: PrpEvent): boolean {
    const { snapshot } = this;
    const known = this.#seen.size;
    if (this.#seen.add(id).size === known) {
      if (!this.#repeated.has(id)) snapshot.duplicateEventIds.push(id);
      this.#repeated.add(id);
      return false;
    }
    const sourceKey = `${sourceKind}:${sourceInstanceId}`;
    const expected = (snapshot.sourceCursors[sourceKey] ?? 0) + 1;
    if (received !== expected) snapshot.integrity = "gap_detected";
    if (received < expected) {
      snapshot.outOfOrderEventIds.push(id);
      return false;
    }
    if (received > expected) {
      const missingCount = received - expected;
      const missing = Array.from({ length: Math.min(missingCount, MAX_LISTED_MISSING) }, (_, at) => expected + at);
      snapshot.gaps.push({
        sourceKey,
        expected,
        received,
        missingCount,
        missing,
        truncated: missing.length < missingCount,
      });
    }
    snapshot.sourceCursors[sourceKey] = received;
    return true;
  }

  #project(event: PrpEvent): void {
    const { snapshot } = this;
    const { eventType, payload } = event;
    const step = eventType.slice(eventType.indexOf(".") + 1);
    if (eventType.startsWith("item.")) this.#projectItem(event, step);
    else if (eventType.startsWith("runtime_request.")) this.#projectRequest(event, step);
    else if (eventType.startsWith("session.goal.")) snapshot.goal = payload.goal ?? null;
    else if (eventType.startsWith("session.")) this.#projectSession(event);
    else if (eventType.startsWith("turn.")) {
      snapshot.turnState = OPEN_TURN_STATES[step] ?? step;
      snapshot.activeTurnId = OPEN_TURN_STATES[step] ? (event.turnId ?? null) : null;
    } else if (eventType === "runtime.phase.changed") snapshot.runPhase = textOr(payload.phase, snapshot.runPhase);
    else if (eventType === "run.result.proposed") snapshot.proposedResult = payload;
    else if (eventType === "run.terminal") {
      snapshot.terminal = payload;
      snapshot.runPhase = "terminal";
    }
  }

  /** An event log has no header, so the event that opens a session carries its identity and capabilities. */
  #projectSession({ eventType, payload }: PrpEvent): void {
    const { snapshot } = this;
    snapshot.sessionState = SESSION_STATES[eventType] ?? snapshot.sessionState;
    snapshot.identity ??= (payload.identity as PrpIdentity | undefined) ?? null;
    snapshot.capabilities ??= (payload.capabilities as PrpCapabilities | undefined) ?? null;
  }

  #projectItem({ itemId, payload }: PrpEvent, step: string): void {
    if (itemId === undefined) return;
    let item = this.#items.get(itemId);
    if (!item) {
      item = { itemId, kind: "unknown", status: "running", text: "" };
      this.#items.set(itemId, item);
      this.snapshot.items.push(item);
    }
    item.kind = textOr(payload.kind, item.kind);
    item.text = step === "delta" ? item.text + textOr(payload.text, "") : textOr(payload.text, item.text);
    if (step === "completed" || step === "failed") item.status = step;
  }

  #projectRequest({ payload }: PrpEvent, step: string): void {
    const fields: Record<string, unknown> = { ...payload, ...(payload.request as object | undefined) };
    const requestId = textOr(fields.requestId, "");
    const known = this.#requests.get(requestId);
    if (known && step !== "created") known.status = step;
    if (known || step !== "created") return;
    const request = {
      requestId,
      requestKind: textOr(fields.requestKind, "runtime"),
      type: textOr(fields.type, "input"),
      status: "pending",
      prompt: textOr(fields.prompt, ""),
    };
    this.#requests.set(requestId, request);
    this.snapshot.requests.push(request);
  }
}
