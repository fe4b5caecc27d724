import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Redactor } from "../../src/host/redact.ts";
import { EventWriter } from "../../src/runner/event-writer.ts";
import { delta, toolEvent } from "./support.ts";

const SECRET = "canary-9f3";
const KEY = `ghp_${"aB3dE6".repeat(6)}`;

/** A writer whose port takes some turns of the event loop to commit. */
function openWriter(commitTurns = 0) {
  const events = [];
  async function appendEvents(batch) {
    for (let turn = 0; turn < commitTurns; turn++) await nextTurn();
    events.push(...batch);
  }
  const identity = { runId: "run", sessionId: "session" };
  return { events, writer: new EventWriter({ appendEvents }, identity, new Redactor([SECRET])) };
}

/** What a reader sees, in order: each event's turn and item, with neighbouring deltas of one item joined. */
function transcript(events) {
  const rows = [];
  for (const { eventType, turnId, itemId, payload } of events) {
    const place = `${eventType} ${turnId} ${itemId}`;
    if (eventType === "item.delta" && rows.at(-1)?.place === place) rows.at(-1).text += payload.text;
    else rows.push({ place, text: payload.text });
  }
  return rows;
}

test("whenever deltas, other events and commits meet, text keeps its order, item and turn, and no secret", async () => {
  const saying = fc.record({
    word: fc.constantFrom(SECRET, KEY, "plain", "canary", "é🐕", "x".repeat(65_530)),
    itemId: fc.constantFrom("one", "two"),
    cut: fc.nat(12),
    waits: fc.nat(2),
  });
  const steps = fc.array(fc.oneof({ arbitrary: saying, weight: 4 }, fc.constantFrom("tool", "turn", "flush")), {
    size: "medium",
    maxLength: 30,
  });
  const property = fc.asyncProperty(steps, fc.nat(3), async (given, commitTurns) => {
    const { events, writer } = openWriter(commitTurns);
    const expected = [];
    const note = (draft) => expected.push({ ...draft, turnId: writer.turnId });
    writer.turnId = "turn";
    for (const step of [...given, "flush"]) {
      if (step === "flush") {
        await writer.flush();
        expect(transcript(events)).toEqual(transcript(expected));
      } else if (step === "turn") writer.turnId += "+";
      else if (step === "tool") {
        writer.emit(toolEvent({}));
        note(toolEvent({}));
      } else {
        const { word, itemId, cut, waits } = step;
        writer.emit({ ...delta(word.slice(0, cut)), itemId });
        for (let turn = 0; turn < waits; turn++) await nextTurn();
        writer.emit({ ...delta(`${word.slice(cut)} `), itemId });
        note({ ...delta([SECRET, KEY].includes(word) ? "[redacted] " : `${word} `), itemId });
      }
    }
    expect(events.map(({ sourceSeq }) => sourceSeq)).toEqual(events.map((_, at) => at + 1));
    expect(events.filter(({ payload }) => payload.text?.length > 65_536)).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("text is sent while its agent keeps talking, on a runner so busy that each turn of the loop brings more", async () => {
  const { events, writer } = openWriter();
  writer.emit(delta("First "));
  for (let words = 0; words < 20 && events.length === 0; words++) {
    writer.emit(delta("word "));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    await nextTurn();
  }
  expect(events).not.toEqual([]);
});
