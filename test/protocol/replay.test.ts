import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { stampEvent } from "../../src/protocol/draft.ts";
import { replayLines } from "../../src/protocol/replay.ts";
import { REFERENCE } from "../support/suites.ts";
import { World } from "../support/world.ts";

const source = { runId: "run", sessionId: "session", sourceInstanceId: "runner", sourceKind: "runner" };
const event = (seq, eventType, payload = {}, itemId = undefined) =>
  stampEvent(source, seq, { eventType, payload, itemId }, "2027-01-01T00:00:00.000Z");
const replay = (events) => replayLines([events.map((each) => JSON.stringify(each))]);

describe("replaying an event log", () => {
  const log = [
    event(1, "turn.started"),
    event(2, "item.delta", { text: "Grüße, " }, "a"),
    event(3, "item.delta", { text: "世界" }, "a"),
  ];

  it("joins deltas, and notes repeats, gaps and late events without applying them", async () => {
    const late = event(4, "item.delta", { text: " late" }, "a");
    expect(await replay([...log, log[1], event(6, "turn.completed"), late])).toMatchObject({
      items: [{ itemId: "a", text: "Grüße, 世界", status: "running" }],
      turnState: "completed",
      duplicateEventIds: [log[1].sourceEventId],
      outOfOrderEventIds: [late.sourceEventId],
      gaps: [{ expected: 4, received: 6, missing: [4, 5], truncated: false }],
      integrity: "gap_detected",
    });
  });

  it("lists only the start of a huge gap", async () => {
    const { gaps } = await replay([event(2 ** 52, "turn.started")]);
    expect([gaps[0].missing.length, gaps[0].missingCount, gaps[0].truncated]).toEqual([256, 2 ** 52 - 1, true]);
  });

  it("follows a request and a v2 goal", async () => {
    const v2 = { schema: "paperclip.prp.event.v2", schemaVersion: 2 };
    const snapshot = await replay([
      event(1, "runtime_request.created", { request: { requestId: "r", type: "permission", prompt: "May I?" } }),
      event(2, "runtime_request.resolved", { requestId: "r" }),
      { ...event(3, "session.goal.updated", { goal: null }), ...v2 },
    ]);
    expect(snapshot).toMatchObject({
      requests: [{ requestId: "r", prompt: "May I?", status: "resolved" }],
      goal: null,
    });
  });

  it("reads a file with a byte-order mark, CRLF and blank lines as it does a clean one", async () => {
    const world = new World(null);
    const lines = log.map((each) => JSON.stringify(each));
    world.write({ "clean.jsonl": lines.join("\n"), "saved.jsonl": `\ufeff${lines.join("\r\n\r\n")}\r\n` });
    const clean = await world.json(["replay", "clean.jsonl"]);
    expect(clean.timeline).toHaveLength(3);
    expect(await world.json(["replay", "saved.jsonl"])).toEqual(clean);
  });

  it("keeps every character of a long line, and refuses another encoding and a reused id", async () => {
    const world = new World(null);
    const text = "世界\u2028".repeat(50_000);
    const line = (payload) => `${JSON.stringify(event(1, "item.delta", payload, "a"))}\n`;
    const replayOf = (input) => world.json(["replay", "-"], { input });
    expect(await replayOf(line({ text, kind: "k" }) + line({ kind: "k", text }))).toMatchObject({ items: [{ text }] });
    expect(await replayOf(line({ text }) + line({ text: `${text}!` }))).toMatchObject({
      code: 2,
      issues: [{ code: "binding_mismatch" }],
    });
    for (const bytes of [Buffer.from(line({ text: "Grüße" }), "latin1"), Buffer.from(`\ufeff${line({})}`, "utf16le")])
      expect(await replayOf(bytes)).toMatchObject({ code: 2, stderr: expect.stringContaining("is not UTF-8") });
  });

  it.each([
    [[JSON.stringify(log[0]), "{ cut"], "invalid_json", "/events/1"],
    [[JSON.stringify({ ...log[0], sourceSeq: 0 })], "schema_validation", "/events/0/sourceSeq"],
    [[JSON.stringify({ ...log[0], schemaVersion: 9 })], "unsupported_required_version", "/events/0/schemaVersion"],
    [
      [JSON.stringify({ ...log[0], schema: "paperclip.prp.event.v3", schemaVersion: 3 })],
      "unsupported_required_version",
      "/events/0/schema",
    ],
    [
      [log[0], { ...log[1], runId: "other" }].map((each) => JSON.stringify(each)),
      "binding_mismatch",
      "/events/1/runId",
    ],
    [
      [log[0], log[1], { ...log[1], payload: { text: "Changed" } }].map((each) => JSON.stringify(each)),
      "binding_mismatch",
      "/events/2/sourceEventId",
    ],
    [[], "invalid_json", "/"],
  ])("names the code and the place of a fault (%#)", async (lines, code, path) => {
    await expect(replayLines([lines])).rejects.toMatchObject({ code, path });
  });
});

describe.runIf(REFERENCE)("Paperclip's replay fixtures", () => {
  const folder = join(REFERENCE ?? "", "prp/replay");
  const names = REFERENCE ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];

  it.each(names)("bulldog replay %s gives its golden", async (name) => {
    const path = (kind) => join(folder, "golden", name.replace(".json", `.${kind}.json`));
    const golden = (kind) => JSON.parse(readFileSync(path(kind), "utf8"));
    const { code, stderr, ...printed } = await new World(null).json(["replay", join(folder, name)]);
    if (existsSync(path("rejected"))) {
      expect([code, printed]).toEqual([2, golden("rejected")]);
      expect(stderr).toContain(`unsupported_required_version at ${printed.issues[0].path}`);
      return;
    }
    expect([code, printed]).toEqual([0, golden("snapshot")]);
    const { identity, integrity, timeline, duplicateEventIds, gaps, terminal } = printed;
    const { turnTerminalState, runTerminalState } = terminal;
    expect({
      runId: identity.runId,
      integrity,
      timelineCount: timeline.length,
      duplicateEventIds,
      gaps,
      turnTerminalState,
      runTerminalState,
    }).toEqual(golden("summary"));
  });
});
