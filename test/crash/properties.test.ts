import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readLines } from "../../src/host/lines.ts";
import { canonicalJson } from "../../src/protocol/canonical.ts";
import { stampEvent } from "../../src/protocol/draft.ts";
import { SessionReducer } from "../../src/protocol/reducer.ts";
import { MAX_HANDOFF_BYTES, renderHandoff } from "../../src/server/runs/handoff.ts";

const holds = (...parts) => fc.assert(fc.asyncProperty(...parts), { seed: 1, numRuns: 100 });

/** Any UTF-16 units, NUL and lone surrogates among them. */
const anyText = fc.string({
  unit: fc.oneof(fc.constantFrom(0, 10, 0xd800), fc.nat(0xffff)).map((unit) => String.fromCharCode(unit)),
});
const json = fc.jsonValue({ maxDepth: 5, stringUnit: anyText.map((text) => text[0] ?? "a") });

function withKeysReversed(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(withKeysReversed);
  return Object.fromEntries(
    Object.entries(value)
      .reverse()
      .map(([key, field]) => [key, withKeysReversed(field)]),
  );
}

test("canonical JSON keeps every value, ignores key order, and survives UTF-8", () =>
  holds(json, async (value) => {
    const text = canonicalJson(value);
    expect(JSON.parse(text)).toEqual(JSON.parse(JSON.stringify(value)));
    expect(canonicalJson(withKeysReversed(value))).toBe(text);
    expect(canonicalJson(JSON.parse(text))).toBe(text);
    expect(Buffer.from(text).toString()).toBe(text);
    expect(text).not.toContain("\0");
  }));

test("framing gives the same lines wherever the stream is split, and sizes those over the limit", () =>
  holds(
    fc.array(fc.string({ unit: "binary", minLength: 1 }).filter((line) => !line.includes("\n"))),
    fc.array(fc.nat(300)),
    fc.constantFrom("", "\n"),
    async (lines, cuts, ending) => {
      const bytes = Buffer.from(lines.join("\n") + ending);
      const edges = [0, ...cuts.toSorted((a, b) => a - b), Number.POSITIVE_INFINITY];
      const chunks = edges.slice(1).map((end, at) => bytes.subarray(edges[at], end));
      const read = [];
      await readLines(
        Readable.from(chunks),
        { line: (text) => read.push(text), oversized: (size) => read.push(size) },
        24,
      );
      expect(read).toEqual(lines.map((line) => (Buffer.byteLength(line) > 24 ? Buffer.byteLength(line) : line)));
    },
  ));

const SOURCE = { runId: "run", sessionId: "session", sourceInstanceId: "source", sourceKind: "runner" };
const draft = fc.record({
  eventType: fc.constantFrom("item.delta", "item.started", "turn.started", "turn.completed", "session.started"),
  itemId: fc.constantFrom("a", "b", "__proto__"),
  text: anyText,
});
const eventLog = fc.array(draft, { minLength: 2, maxLength: 30 }).map((drafts) =>
  drafts.map(({ text, ...rest }, at) => {
    const payload = Object.freeze(rest.eventType === "item.delta" ? { text } : {});
    return Object.freeze(stampEvent(SOURCE, at + 1, { ...rest, payload }, "2027-01-01T00:00:00.000Z"));
  }),
);

function reduce(events) {
  const reducer = new SessionReducer();
  for (const event of events) reducer.apply(event);
  return reducer.snapshot;
}

test("the reducer joins each item's text in order", () =>
  holds(eventLog, async (events) => {
    const { items, integrity, timeline } = reduce(events);
    expect([integrity, timeline.length]).toEqual(["complete", events.length]);
    for (const { itemId, text } of items) {
      expect(text).toBe(events.map((event) => (event.itemId === itemId && event.payload.text) || "").join(""));
    }
  }));

test("events that come again change nothing but the list of repeats", () =>
  holds(eventLog, fc.infiniteStream(fc.nat()), async (events, picks) => {
    const repeated = events.flatMap((event, at) => [event, events[picks.next().value % (at + 1)]]);
    expect({ ...reduce(repeated), duplicateEventIds: [] }).toEqual(reduce(events));
  }));

test("the reducer names any event that is missing before the last", () =>
  holds(eventLog, fc.nat(), async (events, pick) => {
    const at = pick % (events.length - 1);
    expect(reduce(events.toSpliced(at, 1))).toMatchObject({ integrity: "gap_detected", gaps: [{ missing: [at + 1] }] });
  }));

const longText = fc.tuple(anyText, fc.nat(2000)).map(([text, times]) => text.repeat(times));
const entries = fc.array(fc.record({ label: longText, text: longText }), { maxLength: 12 });

test("a handoff stays within its bytes, and marks whatever it cuts", () =>
  holds(fc.record({ request: longText, messages: entries, answers: entries, documents: entries }), async (history) => {
    const handoff = renderHandoff(history);
    const texts = [...history.messages, ...history.answers, ...history.documents].map(({ text }) => text.trim());
    expect(Buffer.byteLength(handoff)).toBeLessThanOrEqual(MAX_HANDOFF_BYTES);
    expect(renderHandoff(structuredClone(history))).toBe(handoff);
    if (![history.request, ...texts].every((text) => handoff.includes(text))) expect(handoff).toContain("[truncated");
  }));
