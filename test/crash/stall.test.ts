import { expect, test, vi } from "vitest";
import { deferred } from "../../src/protocol/deferred.ts";
import { watchForStalls } from "../../src/runner/stall.ts";

const LIMITS = { beatMs: 5, silentBeats: 4, openingBeats: 4 };
const STALLED = { state: "failed", failure: { code: "turn_stalled" } };
const never = () => new Promise(() => {});

/** Starts a turn that only the test can end. */
async function silentTurn(probe) {
  const end = deferred();
  let sink = {};
  const backend = {
    async openSession(input) {
      ({ sink } = input);
      return { probe, runTurn: () => end.promise, close() {} };
    },
  };
  const outer = { emit() {}, ask: never, backpressure: never };
  const native = await watchForStalls(backend, LIMITS).openSession({
    sink: outer,
    signal: new AbortController().signal,
  });
  return { sink, end, outcome: native.runTurn("Go") };
}

test("a turn whose end was never sent is settled by asking the harness", async () => {
  expect(await (await silentTurn(async () => false)).outcome).toEqual({ state: "completed" });
});

test("a harness that does not answer, or cannot be asked and does nothing, has stalled", async () => {
  expect(await (await silentTurn(never)).outcome).toMatchObject(STALLED);
  expect(await (await silentTurn(undefined)).outcome).toMatchObject(STALLED);
});

test.each([
  ["says that it is working", async () => true, () => {}],
  ["runs a long command", undefined, (sink) => sink.emit({ eventType: "tool.execution.started", itemId: "build" })],
  ["waits for a subagent", undefined, (sink) => sink.emit({ eventType: "delegation.started", itemId: "child" })],
  ["waits for a person", never, (sink) => sink.ask({})],
  ["is held back by a full outbox", never, (sink) => sink.backpressure()],
])("a silent harness that %s is left alone", async (_, probe, begin) => {
  const { sink, end, outcome } = await silentTurn(probe);
  begin(sink);
  const ended = vi.fn();
  outcome.then(ended);
  for (let stalls = 0; stalls < 3; stalls++) await (await silentTurn(undefined)).outcome;
  expect(ended).not.toHaveBeenCalled();
  end.resolve({ state: "interrupted" });
  expect(await outcome).toEqual({ state: "interrupted" });
});

test("a harness that never opens its session has stalled", async () => {
  const backend = {
    openSession: ({ signal }) =>
      new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason))),
  };
  const opening = watchForStalls(backend, LIMITS).openSession({ sink: {}, signal: new AbortController().signal });
  await expect(opening).rejects.toMatchObject({ code: "turn_stalled" });
});
