import fc from "fast-check";
import { expect, it } from "vitest";
import { RowFolder } from "../../src/client/rows.ts";

const stamp = (drafts) => drafts.map((draft, at) => ({ runId: "run", seq: at + 1, emittedAt: `at ${at}`, ...draft }));
const deltas = (texts) =>
  stamp(texts.map((text) => ({ eventType: "item.delta", itemId: "message", payload: { text } })));
const textsOf = (rows) => rows.filter(({ kind }) => kind === "text").map(({ text }) => text);

it("cuts a long message into the same rows however its text arrives, and loses none of it", () => {
  const piece = fc.constantFrom("word ", "\n", "\n\n", "x".repeat(700), "a sentence goes on. ".repeat(40));
  fc.assert(
    fc.property(fc.array(piece, { minLength: 20, maxLength: 80 }), (pieces) => {
      const folder = new RowFolder();
      const live = deltas(pieces).map((event) => folder.add([event]));
      const texts = textsOf(live.at(-1));
      expect(texts).toEqual(textsOf(new RowFolder().add(deltas([pieces.join("")]))));
      expect(texts.join("")).toBe(pieces.join(""));
      expect(Math.max(...texts.map(({ length }) => length))).toBeLessThanOrEqual(6000);
    }),
    { seed: 1, numRuns: 100 },
  );
});

it("keeps a long block of code as code in each of its rows", () => {
  const texts = textsOf(new RowFolder().add(deltas([`\`\`\`\n${"# a comment\n\n".repeat(1000)}\`\`\``])));
  expect(texts.length).toBeGreaterThan(1);
  for (const text of texts) expect(text).toMatch(/^```\n[^`]+\n```$/);
});

it("gives an item one row where it began, with every event behind it", () => {
  const tool = (step, status) => ({
    eventType: `tool.execution.${step}`,
    payload: { executionId: "a", name: "ls", status },
  });
  const phase = (name) => ({ eventType: "runtime.phase.changed", payload: { phase: name } });
  const events = stamp([phase("one"), tool("started", "running"), phase("two"), tool("completed", "failed")]);
  expect(new RowFolder().add(events)).toMatchObject([
    { kind: "run" },
    { kind: "phase", phase: "one", endedAt: "at 2" },
    { kind: "tool", tool: { status: "failed" }, events: [{ seq: 2 }, { seq: 4 }] },
    { kind: "phase", phase: "two" },
  ]);
});
