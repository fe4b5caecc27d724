import assert from "node:assert/strict";
import type { NativeSessionBackend, TurnOutcome } from "../../protocol/backend.ts";
import { deferred } from "../../protocol/deferred.ts";
import { failedCompletion } from "../../protocol/port.ts";
import type { PrpEvent } from "../../protocol/prp/event.ts";
import { executeSession } from "../../runner/runtime.ts";
import { Bench, type ConformanceCase, completion, openPort, type PortSubject, SOURCE } from "./bench.ts";

type Case = (bench: Bench) => Promise<void>;

const MISMATCH = { code: "native_binding_mismatch" };
const EVENT_CONFLICT = { code: "native_event_replay_conflict" };
const RESULT_CONFLICT = { code: "structured_result_replay_conflict" };
const CLOSED = { code: "native_run_closed" };
const CANCELLED = { eventType: "turn.cancelled", turnId: "turn", payload: {} } as const;

const upTo = (n: number): number[] => Array.from({ length: n }, (_, at) => at + 1);

/** Runs the real session runtime, with a backend whose one turn lasts until it is interrupted. */
function cancellation(when: "before" | "during"): Case {
  return async (bench) => {
    const [cancel, turn] = [new AbortController(), deferred<TurnOutcome>()];
    const end = async (): Promise<void> => turn.resolve({ state: "interrupted" });
    const backend: NativeSessionBackend = {
      kind: "conformance",
      openSession: async ({ sink }) => ({
        ...{ id: "conversation", model: null, version: "1", canResume: false, interrupt: end, close: end },
        runTurn() {
          sink.emit({ eventType: "item.delta", itemId: "item", payload: { text: "Half way" } });
          setImmediate(() => cancel.abort());
          return turn.promise;
        },
      }),
    };
    if (when === "before") cancel.abort();
    const { identity } = bench.subject;
    const task = { envelope: { brief: "Wait.", update: null }, contract: { revision: "1", criterionIds: [] } };
    const input = { identity, ...task, conversation: null, timeoutMs: 60_000, tokensLeft: 1000 };
    const ended = await executeSession({ port: bench.port, backend, input, signal: cancel.signal });
    assert.equal(ended.terminal.runTerminalState, "cancelled");
    const sent = (await bench.subject.snapshot()).events.filter(({ sourceKind }) => sourceKind === "runner");
    const telling = sent.map(({ eventType }) => eventType).filter((type) => /^(item\.delta|run\.terminal)$/.test(type));
    assert.deepEqual(telling, when === "before" ? ["run.terminal"] : ["item.delta", "run.terminal"]);
    await bench.holds(
      sent.map(({ seq, ...event }) => event),
      ended,
    );
  };
}

function eventLoss(when: "before commit" | "after commit"): Case {
  return async (bench) => {
    const receipt = await bench.lose(when, (port) => port.appendEvent(bench.event(1)));
    // A port with a journal has sent the lost call again by itself.
    if (when === "after commit") assert.equal(receipt.disposition, "duplicate");
    await bench.append([2], "committed", 2);
    await bench.holds([bench.event(1), bench.event(2)]);
  };
}

function resultLoss(when: "before commit" | "after commit"): Case {
  return async (bench) => {
    await bench.lose(when, (port) => port.completeRun(completion()));
    await bench.holds([], completion());
  };
}

const CASES: Record<string, Case> = {
  async "open, append and complete"(bench) {
    await bench.append([1], "committed", 1);
    await bench.append([2, 3], "committed", 3);
    await bench.port.completeRun(completion());
    await bench.holds(
      upTo(3).map((seq) => bench.event(seq)),
      completion(),
    );
  },
  async "ordered replay after every cursor"(bench) {
    await bench.append([2, 1, 5, 4, 3], "committed", 5);
    for (const after of [0, ...upTo(6)]) {
      const events = upTo(5)
        .slice(after, after + 2)
        .map((seq) => bench.event(seq));
      assert.deepEqual(await bench.replay(after, 2), { events, highestContiguousSourceSeq: 5 });
    }
  },
  async "an identical event again"(bench) {
    await bench.append([1, 2], "committed", 2);
    const reordered = Object.fromEntries(Object.entries(bench.event(1)).reverse()) as PrpEvent;
    assert.equal((await bench.port.appendEvent(reordered)).disposition, "duplicate");
    await bench.append([2, 3, 3], "committed", 3);
    await bench.holds(upTo(3).map((seq) => bench.event(seq)));
  },
  async "an identical result again, under any key"(bench) {
    await Promise.all([bench.port.completeRun(completion()), bench.port.completeRun(completion())]);
    await bench.port.completeRun(completion(undefined, "second"));
    await assert.rejects(bench.port.completeRun(completion("Something else.", "third")), RESULT_CONFLICT);
    await bench.holds([], completion());
  },
  async "a conflicting id or source number"(bench) {
    await bench.append([1], "committed", 1);
    for (const change of [{ payload: { text: "Other" } }, { sourceEventId: "other" }, { sourceSeq: 3 }])
      await assert.rejects(bench.port.appendEvents([bench.event(2), bench.event(1, change)]), EVENT_CONFLICT);
    await bench.holds([bench.event(1)]);
  },
  async "a gap, and the missing event"(bench) {
    await bench.append([1, 3, 4], "committed", 1);
    assert.equal((await bench.replay()).highestContiguousSourceSeq, 1);
    await bench.append([2], "committed", 4);
    await bench.holds([1, 3, 4, 2].map((seq) => bench.event(seq)));
  },
  async "a wrong identity"(bench) {
    const { subject, port, event } = bench;
    for (const field of Object.keys(subject.identity)) {
      const identity = { ...subject.identity, [field]: "other" };
      await assert.rejects(openPort(subject, SOURCE, identity), MISMATCH, field);
    }
    for (const field of ["runId", "normalizedSessionId", "companyId", "issueId", "agentId", "sourceInstanceId"])
      await assert.rejects(port.appendEvent(event(1, { [field]: "other" })), MISMATCH, field);
    await assert.rejects(port.appendEvent(event(1, { sourceKind: "control_plane" })), MISMATCH);
    const foreign = { runId: "other", sourceInstanceId: SOURCE, afterSourceSeq: 0, limit: 1 };
    await assert.rejects(port.replayEvents(foreign), MISMATCH);
    await bench.holds([]);
  },
  async "a terminal event before the result"(bench) {
    const terminal = bench.event(1, { eventType: "run.terminal", payload: completion().terminal });
    await bench.port.appendEvent(terminal);
    await bench.holds([terminal]);
    await bench.port.completeRun(completion());
    await bench.holds([terminal], completion());
  },
  async "an event or a result after the end"(bench) {
    const failed = failedCompletion({ code: "harness_exited", message: "It ended." });
    await bench.append([1], "committed", 1);
    await bench.port.completeRun(failed);
    await bench.append([1], "duplicate", 1);
    await assert.rejects(bench.port.appendEvent(bench.event(2)), CLOSED);
    await assert.rejects(bench.port.completeRun(completion()), RESULT_CONFLICT);
    await bench.holds([bench.event(1)], failed);
  },
  "cancellation before the turn": cancellation("before"),
  "cancellation during the turn": cancellation("during"),
  async "cancellation after the end"(bench) {
    await bench.port.completeRun(completion());
    const terminal = {
      ...completion().terminal,
      turnTerminalState: "cancelled",
      runTerminalState: "cancelled",
    } as const;
    await assert.rejects(bench.port.appendEvent(bench.event(1, CANCELLED)), CLOSED);
    await assert.rejects(bench.port.completeRun({ ...completion(), terminal }), RESULT_CONFLICT);
    await bench.holds([], completion());
  },
  "an event lost before its commit": eventLoss("before commit"),
  "an event's acknowledgement lost": eventLoss("after commit"),
  "a result lost before its commit": resultLoss("before commit"),
  "a result's acknowledgement lost": resultLoss("after commit"),
  async "concurrent writers, and a restart"(bench) {
    const { subject, port, event } = bench;
    const logger = await openPort(subject, "log");
    const writes = upTo(10).flatMap((seq) => [
      port.appendEvent(event(seq, seq === 10 ? CANCELLED : {})),
      logger.appendEvent(event(seq, { sourceInstanceId: "log" })),
      subject.record({ eventType: "run.attached", payload: {} }),
    ]);
    await Promise.all(writes);
    const before = [await subject.snapshot(), await bench.replay()] as const;
    assert.deepEqual(
      before[0].events.map(({ seq }) => seq),
      upTo(30),
    );
    await bench.restart();
    assert.deepEqual([await subject.snapshot(), await bench.replay()], before);
    await bench.append([11], "committed", 11);
  },
  async "recovery from the stored result alone"(bench) {
    await bench.port.completeRun(completion());
    await bench.subject.restart();
    assert.deepEqual(await bench.subject.recover(), completion().result);
    await bench.holds([], completion());
  },
};

/** What every `ControlPlanePort` must do. Each case calls `start` once, for a run of its own. */
export const portConformance: ConformanceCase<() => PortSubject | Promise<PortSubject>>[] = Object.entries(CASES).map(
  ([name, use]) => ({
    name,
    async run(start) {
      const subject = await start();
      await use(new Bench(subject, await openPort(subject)));
    },
  }),
);
