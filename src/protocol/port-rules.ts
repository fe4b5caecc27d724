// The rules of `ControlPlanePort` that do not depend on where a run is kept.
import * as z from "zod";
import { canonicalJson } from "./canonical.ts";
import { BulldogError } from "./errors.ts";
import { type PrpEvent, prpEvent } from "./prp/event.ts";
import { hot } from "./prp/fields.ts";
import type { RunResult, TerminalState } from "./prp/result.ts";
import type { RunIdentity } from "./run-input.ts";

export const CONTROL_PLANE_SOURCE = "control-plane";
const MAX_EVENT_CHARACTERS = 2_000_000;

export const eventBatch = z.array(prpEvent).min(1);

export function parseInput<T>(schema: z.ZodType<T>, input: unknown): T {
  const { data, error } = hot(schema).safeParse(input);
  if (error) throw new BulldogError("native_input_invalid", z.prettifyError(error));
  return data;
}

/** The same refusal whichever part of an identity is wrong, so that it reveals nothing. */
export function bindingMismatch(): BulldogError {
  return new BulldogError("native_binding_mismatch", "The identity given is not that of this run.");
}

export function runClosed(): BulldogError {
  return new BulldogError("native_run_closed", "The run is complete and takes no more events.");
}

export const RESULT_CONFLICT = {
  code: "structured_result_replay_conflict",
  message: "The run was already completed with other content.",
};

export const CONTRADICTION = "The terminal state and the result report different dispositions.";

export function agrees(result: RunResult | null, terminal: TerminalState): boolean {
  return !result || result.reportedWorkDisposition === terminal.reportedWorkDisposition;
}

export function requireIdentity(run: RunIdentity, given: RunIdentity): void {
  if (canonicalJson(run) !== canonicalJson(given)) throw bindingMismatch();
}

/** A batch belongs to this run and to one source of a runner's. No runner speaks as the control plane. */
export function requireBound(run: RunIdentity, events: PrpEvent[]): void {
  const isBound = (event: PrpEvent): boolean =>
    event.runId === run.runId &&
    (event.companyId ?? run.companyId) === run.companyId &&
    (event.issueId ?? run.issueId) === run.issueId &&
    (event.agentId ?? run.agentId) === run.agentId &&
    (event.normalizedSessionId ?? run.sessionId) === run.sessionId &&
    event.sourceKind === "runner" &&
    event.sourceInstanceId === events[0]?.sourceInstanceId &&
    event.sourceInstanceId !== CONTROL_PLANE_SOURCE &&
    !event.sourceEventId.startsWith(CONTROL_PLANE_SOURCE);
  if (!events.every(isBound)) throw bindingMismatch();
}

/** An event as it is kept and compared. */
export interface EventRecord {
  source_instance_id: string;
  source_seq: number;
  source_event_id: string;
  /** Canonical, so that equal events have equal text. */
  event_json: string;
}

/**
 * The records of a batch that are new. `twins` has at least the kept ones that share an id or a source number with
 * it. Identical repeats are dropped, and one with other content refuses the batch.
 */
export function freshRecords<T extends EventRecord>(batch: T[], twins: EventRecord[]): T[] {
  const sourceId = batch[0]?.source_instance_id;
  if (sourceId !== CONTROL_PLANE_SOURCE && batch.some((each) => each.event_json.length > MAX_EVENT_CHARACTERS))
    throw new BulldogError("too_large", `An event may have ${MAX_EVENT_CHARACTERS} characters at most.`);
  const known = new Map<string | number, string>();
  const remember = (record: EventRecord): void => {
    known.set(record.source_event_id, record.event_json);
    if (record.source_instance_id === sourceId) known.set(record.source_seq, record.event_json);
  };
  twins.forEach(remember);
  return batch.filter((record) => {
    const before = known.get(record.source_event_id) ?? known.get(record.source_seq);
    if (before !== undefined && before !== record.event_json) {
      const message = `Event ${record.source_event_id} was already stored with other content.`;
      throw new BulldogError("native_event_replay_conflict", message);
    }
    remember(record);
    return before === undefined;
  });
}

/** Moves a source's cursor over as many of these records as follow it without a gap. */
export function contiguousAfter(cursor: number, records: Pick<EventRecord, "source_seq">[]): number {
  const present = new Set(records.map((record) => record.source_seq));
  let last = cursor;
  while (present.has(last + 1)) last += 1;
  return last;
}
