import { describe, expect, it } from "vitest";
import { createMemoryControlPlane, portConformance, toolConformance } from "../../src/testing/index.ts";
import { ENGINES } from "../support/databases.ts";
import { agentAt, foreignIssue } from "../tools/support.ts";
import { inMemory, inStore, overLink } from "./subjects.ts";

const PORTS = [
  ["in memory", inMemory],
  ...ENGINES.map((engine) => [`on ${engine}`, () => inStore(engine)]),
  ["over the outbox and link", () => overLink("sqlite")],
];

describe.each(PORTS)("the port %s", (_, start) => {
  for (const { name, run } of portConformance) it(name, () => run(start));
});

async function withTools(engine, grant) {
  const { desk, run } = await agentAt(engine, grant);
  const over = (method) => async (params) => {
    const { value, failure } = await desk.call(run, method, params);
    return failure ? Promise.reject(failure) : value;
  };
  return {
    port: { callTool: over("callTool"), completeRun: over("completeRun") },
    foreignTaskId: await foreignIssue(desk),
  };
}

describe.each(ENGINES)("tool authorization on %s", (engine) => {
  for (const { name, run } of toolConformance) it(name, () => run((grant) => withTools(engine, grant)));
});

/** A memory subject with some of its port's methods replaced. */
const withPort = (change) => () => {
  const subject = inMemory();
  return { ...subject, connect: () => ({ ...subject.connect(), ...change(subject.connect(), subject) }) };
};
const appending = (change) =>
  withPort((port) => ({
    appendEvents: (events) => change(port, events),
    appendEvent: (event) => change(port, [event]),
  }));
const ignoring = (code) => (error) => (error.code === code ? {} : Promise.reject(error));
const caseOf = (suite, name) => suite.find((each) => each.name === name);

describe("the port suite fails", () => {
  const renamed = ({ sourceSeq, ...event }) => ({ ...event, sourceSeq: sourceSeq + 1 });
  const losesCompletion = withPort(() => ({ completeRun: async () => {} }));
  it.each([
    [
      "a conflicting id or source number",
      appending((port, events) => port.appendEvents(events).catch(ignoring("native_event_replay_conflict"))),
    ],
    [
      "an event or a result after the end",
      appending((port, events) => port.appendEvents(events).catch(ignoring("native_run_closed"))),
    ],
    ["open, append and complete", appending((port, events) => port.appendEvents(events.map(renamed)))],
    [
      "a gap, and the missing event",
      appending(async (port, events) => ({ ...(await port.appendEvents(events)), highestContiguousSourceSeq: 4 })),
    ],
    [
      "an event's acknowledgement lost",
      appending(async (port, events) => ({ ...(await port.appendEvents(events)), disposition: "committed" })),
    ],
    [
      "a wrong identity",
      withPort((port, { identity }) => ({ openRun: (input) => port.openRun({ ...input, identity }) })),
    ],
    [
      "ordered replay after every cursor",
      withPort((port) => ({ replayEvents: (input) => port.replayEvents({ ...input, limit: 3 }) })),
    ],
    [
      "an identical result again, under any key",
      withPort((port) => ({ completeRun: (input) => port.completeRun(input).catch(() => {}) })),
    ],
    ["cancellation during the turn", losesCompletion],
    ["recovery from the stored result alone", losesCompletion],
    [
      "concurrent writers, and a restart",
      () => {
        const subject = inMemory();
        const forward = ["connect", "snapshot", "record"].map((name) => [name, (draft) => subject[name](draft)]);
        return { ...subject, ...Object.fromEntries(forward), restart: () => Object.assign(subject, inMemory()) };
      },
    ],
  ])("a port that breaks %s", (name, start) =>
    expect(caseOf(portConformance, name).run(start)).rejects.toMatchObject({ code: "ERR_ASSERTION" }),
  );
});

describe("the tool suite fails", () => {
  const changing = (change) => async (grant) => {
    const subject = await withTools("sqlite", grant);
    return { ...subject, port: { ...subject.port, ...change(subject.port) } };
  };
  it.each([
    ["ask mode", (grant) => withTools("sqlite", { ...grant, mode: "plan" })],
    ["without control_plane:wakes", (grant) => withTools("sqlite", { ...grant, withhold: [] })],
    ["authority ends with the run", changing(() => ({ completeRun: async () => {} }))],
    [
      "a repeated call acts once",
      changing((port) => ({ callTool: (call) => port.callTool({ ...call, callId: crypto.randomUUID() }) })),
    ],
  ])("a control plane that breaks %s", (name, start) =>
    expect(caseOf(toolConformance, name).run(start)).rejects.toMatchObject({ code: "ERR_ASSERTION" }),
  );
});

it("binds a memory port to the first run that opens it", async () => {
  const [port, { identity }] = [createMemoryControlPlane(), inMemory()];
  const open = (runId) =>
    port.openRun({ identity: { ...identity, runId }, backendKind: "test", sourceInstanceId: "a" });
  await open("first");
  await expect(open("second")).rejects.toMatchObject({ code: "native_binding_mismatch" });
});
