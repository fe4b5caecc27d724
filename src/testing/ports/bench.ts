// What one case of the port suite works with: a new run, an open port on it, and events to send.
import assert from "node:assert/strict";
import { type EventDraft, stampEvent } from "../../protocol/draft.ts";
import type { CompleteRunInput, ControlPlanePort, ReplayPage } from "../../protocol/port.ts";
import type { PrpEvent } from "../../protocol/prp/event.ts";
import type { RunResult } from "../../protocol/prp/result.ts";
import type { RunIdentity } from "../../protocol/run-input.ts";
import type { RunSnapshot } from "../memory-port.ts";

type Awaitable<T> = T | Promise<T>;

/** One run that the control plane has started, whose contract is at revision "1". */
export interface PortSubject {
  identity: RunIdentity;
  /** A new connection for the run. */
  connect(): Awaitable<ControlPlanePort>;
  snapshot(): Awaitable<RunSnapshot>;
  /** Adds an event of the control plane's own to the run. */
  record(draft: EventDraft): Awaitable<void>;
  /** Loses all that is not durable. */
  restart(): Awaitable<void>;
  /** Finalizes the run from what is stored, with native runs switched off, and returns the report that it used. */
  recover(): Awaitable<RunResult | null | undefined>;
  /** Cuts the connection during the next call. Without it, the suite drops the call or its answer. */
  cut?(when: "before commit" | "after commit"): void;
}

export interface ConformanceCase<Start> {
  name: string;
  /** Rejects on a fault. */
  run(start: Start): Promise<void>;
}

export const SOURCE = "conformance";

export function completion(summary = "It is done.", callerResultId = "first"): CompleteRunInput {
  const reportedWorkDisposition = "done";
  const states = { turnTerminalState: "completed", runTerminalState: "succeeded" } as const;
  const completionClaim = { contractRevision: "1", objectiveSatisfied: true, criteria: [], remainingWork: [] };
  const lists = { evidence: [], verification: [], attentionRequests: [], artifacts: [] };
  return {
    callerResultId,
    terminal: { schema: "paperclip.prp.terminal.v1", ...states, reportedWorkDisposition },
    result: { schema: "paperclip.run_result.v1", reportedWorkDisposition, summary, completionClaim, ...lists },
  };
}

export async function openPort(
  subject: PortSubject,
  sourceInstanceId = SOURCE,
  identity = subject.identity,
): Promise<ControlPlanePort> {
  const port = await subject.connect();
  await port.openRun({ identity, backendKind: "conformance", sourceInstanceId });
  return port;
}

/** Absent and undefined fields are the same on a wire. */
const plain = <T>(value: T): T => JSON.parse(JSON.stringify(value));

export class Bench {
  readonly subject: PortSubject;
  port: ControlPlanePort;

  constructor(subject: PortSubject, port: ControlPlanePort) {
    this.subject = subject;
    this.port = port;
  }

  readonly event = (seq: number, fields: Partial<PrpEvent> | EventDraft = {}): PrpEvent => {
    const { sourceInstanceId = SOURCE } = fields as Partial<PrpEvent>;
    const source = { ...this.subject.identity, sourceInstanceId, sourceKind: "runner" as const };
    const draft = { eventType: "item.delta" as const, itemId: "item", payload: { text: `Text ${seq}` } };
    return plain({ ...stampEvent(source, seq, draft, "2027-01-01T00:00:00.000Z"), ...fields } as PrpEvent);
  };

  async restart(): Promise<void> {
    await this.subject.restart();
    this.port = await openPort(this.subject);
  }

  replay(afterSourceSeq = 0, limit = 100): Promise<ReplayPage> {
    const { runId } = this.subject.identity;
    return this.port.replayEvents({ runId, sourceInstanceId: SOURCE, afterSourceSeq, limit });
  }

  async append(numbers: number[], disposition: string, highestContiguousSourceSeq: number): Promise<void> {
    const receipt = await this.port.appendEvents(numbers.map((seq) => this.event(seq)));
    assert.deepEqual({ ...receipt }, { disposition, highestContiguousSourceSeq });
  }

  /** Checks that the run has one gap-free sequence, and exactly these events of a runner's and these completions. */
  async holds(events: PrpEvent[], ...completions: CompleteRunInput[]): Promise<void> {
    const stored = await this.subject.snapshot();
    const essence = ({ result, terminal, failure }: RunSnapshot["completions"][number]): object =>
      plain({ result, terminal, failure });
    assert.equal(
      stored.events.find(({ seq }, at) => seq !== at + 1),
      undefined,
      "The sequence has a gap.",
    );
    const sent = stored.events.filter(({ sourceKind }) => sourceKind === "runner").map(({ seq, ...event }) => event);
    assert.deepEqual(plain(sent), plain(events));
    assert.deepEqual(stored.completions.map(essence), completions.map(essence));
  }

  /** Loses a call or its answer, and then makes it again on a new connection, as a runner would. */
  async lose<T>(when: "before commit" | "after commit", call: (port: ControlPlanePort) => Promise<T>): Promise<T> {
    this.subject.cut?.(when);
    if (this.subject.cut || when === "after commit") await call(this.port).catch(() => {});
    this.port = await openPort(this.subject);
    return call(this.port);
  }
}
