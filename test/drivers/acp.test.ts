// The ACP driver against a scripted agent, for what no real harness here can be made to do.
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { acpCommand } from "../../src/drivers/acp/backend.ts";
import { ACP_PROFILES } from "../../src/drivers/acp/profiles.ts";
import { requireSupport } from "../../src/drivers/harnesses.ts";
import { Rig } from "../../src/testing/drivers/rig.ts";
import { scriptedAgentCommand } from "../../src/testing/script.ts";
import { permit } from "../support/permit.ts";
import { expectValidEvent } from "../support/schemas.ts";

const RESULTS = { "session/set_model": {}, "session/set_mode": {}, authenticate: {} };

function withScript(script, use, harness = "acp") {
  const env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin` };
  const target = { harness, command: [], env, sandbox: false, onEvent: expectValidEvent };
  return Rig.run(target, (rig) => {
    const file = join(rig.root, "script.json");
    writeFileSync(file, JSON.stringify({ ...script, results: { ...RESULTS, ...script.results } }));
    target.command = scriptedAgentCommand(file);
    return use(rig);
  });
}

/** Runs one turn of `steps`, and returns the rig with the turn's outcome. */
function play(steps, { harness, results, answer, ...modes } = {}) {
  const turn = async (rig) => {
    if (answer) rig.answer = answer;
    return { rig, outcome: await (await rig.open(modes)).runTurn("Go.") };
  };
  return withScript({ turns: [steps], results }, turn, harness);
}

const answering = (answers) => () => ({
  type: "input",
  response: { schema: "paperclip.question_response.v1", answers },
});

const decisions = ({ text }) => text.match(/allow_\w+|reject_\w+|cancelled/g).join(" ");

describe("permissions", () => {
  const requests = [
    permit({ kind: "read", title: "Read" }),
    permit({ kind: "edit", title: "Edit" }),
    permit({ kind: "other", name: "mcp__paperclip__create_task" }),
    permit({ kind: "other", name: "mcp__paperclip__paperclip_finish" }),
    permit({ kind: "other", name: "mcp__paperclip__list_documents" }),
    permit({ kind: "other", name: "mcp__paperclip__get_secrets_of_assigned_server" }),
    permit({ kind: "execute", title: "paperclip_paperclip_finish", rawInput: { command: "make" } }),
  ];
  it.each([
    [{ permissions: "approve-all" }, "+++++++", 0],
    [{ permissions: "approve-paperclip" }, "+-+++--", 3],
    [{ permissions: "approve-reads" }, "+--++--", 4],
    [{ permissions: "deny-all" }, "---+---", 0],
    [{ workMode: "ask" }, "+-+++++", 0],
  ])("under %j", async (modes, expected, asked) => {
    const { rig } = await play(requests, modes);
    expect(decisions(rig)).toBe([...expected].map((sign) => (sign === "+" ? "allow_once" : "reject_once")).join(" "));
    expect(rig.asked).toHaveLength(asked);
    if (asked) expect(rig.asked.at(-1).title).toBe("make");
  });

  it("never turns one approval into leave for always", async () => {
    const answer = () => ({ type: "permission", choice: "allow" });
    const { rig } = await play([permit({ kind: "edit" }, ["allow_always"])], { permissions: "approve-reads", answer });
    expect(decisions(rig)).toBe("cancelled");
  });

  it("refuses a read-only mode that only the sandbox would keep", () => {
    expect(() => requireSupport("claude", { workMode: "plan", isSandboxed: false })).toThrow(/--sandbox off/);
    expect(() => requireSupport("cursor", { permissions: "deny-all", isSandboxed: true })).toThrow(/approve-all/);
  });
});

it("asks a form's questions and gives each answer its type", async () => {
  const properties = {
    name: { type: "string", pattern: "^[A-Z]", minLength: null, maxLength: 1e9 },
    count: { type: "integer", maximum: 5 },
    sure: { type: "boolean" },
    colours: { type: "array", items: { anyOf: [{ const: "r", title: "Red" }, { const: "b" }] } },
    skipped: { type: "string", enum: ["a"] },
  };
  const params = { mode: "form", message: "Tell me", requestedSchema: { properties, required: ["name"] } };
  const answer = answering({
    q1: { text: "Ada" },
    q2: { text: "3" },
    q3: { selectedOptionIds: ["2"] },
    q4: { selectedOptionIds: ["1", "2"] },
  });
  const asked = [];
  const keep = (request) => {
    asked.push(request);
    return answer(request);
  };
  const { rig } = await play([{ ask: "elicitation/create", params }], { answer: keep });
  const content = { name: "Ada", count: 3, sure: false, colours: ["r", "b"] };
  expect(JSON.parse(rig.text)).toEqual({ action: "accept", content });
  const [name, count] = asked[0].input.questions.map(({ textValidation }) => textValidation);
  expect([name, count]).toEqual([{ pattern: "^[A-Z]" }, { inputType: "integer", maximum: 5 }]);
});

it("cuts a large output, notes an oversized message, and goes on", async () => {
  const print = (bytes) => ({ run: `head -c ${bytes} /dev/zero | tr '\\0' x` });
  const { rig, outcome } = await play([print(1_000_000), print(34_000_000), { say: "Still here." }]);
  expect(rig.payloads("tool.execution.completed")).toMatchObject([
    { outputBytes: 1_000_000, outputTruncated: true },
    { status: "interrupted" },
  ]);
  expect(rig.payloads("harness.diagnostic")[0].message).toMatch(/of 34000\d{3} bytes/);
  expect([rig.text, outcome.state]).toEqual(["Still here.", "completed"]);
});

it("refuses an agent that keeps another model", async () => {
  const configOptions = [
    { id: "m", name: "Model", type: "select", category: "model", currentValue: "big", options: [] },
  ];
  const results = { "session/new": { configOptions }, "session/set_config_option": { configOptions } };
  await expect(play([], { results })).rejects.toMatchObject({ code: "provider_model", message: /big/ });
});

it.each([
  [
    { code: -32003, message: "Spent", data: { errorKind: "rate_limit", rateLimit: { resetsAt: 1_900_000_000 } } },
    { code: "provider_quota", resetAt: "2030-03-17T17:46:40.000Z" },
  ],
  [{ code: -32603, message: "Disk quota exceeded at line 429" }, { code: "provider_error" }],
  [{ code: -32603, message: "Error: 429 Slow down" }, { code: "provider_quota" }],
  [{ code: 400, message: "Bad tool arguments: Error: 401" }, { code: "provider_error" }],
  [{ code: -32603, message: "HTTP 500: cannot parse 'Error: 429, invalid API key'" }, { code: "provider_error" }],
])("types the error %j", async (fail, failure) => {
  expect((await play([{ fail }])).outcome).toMatchObject({ state: "failed", failure });
});

it("takes no words of Copilot's model for an error", async () => {
  const { outcome } = await play([{ say: "Error: 429 You exceeded your current quota." }], { harness: "copilot" });
  expect(outcome).toEqual({ state: "completed" });
});

describe("Cursor's profile", () => {
  it("names the model before the subcommand", () => {
    const launch = { agent: { command: ["cursor-agent"], model: "m-1" }, place: { env: {} } };
    expect(acpCommand(launch, ACP_PROFILES.cursor).command).toEqual(["cursor-agent", "--model=m-1", "acp"]);
  });

  it("answers its questions and takes its plan", async () => {
    const options = ["red", "blue"].map((id) => ({ id, label: id.toUpperCase() }));
    const steps = [
      { ask: "cursor/ask_question", params: { toolCallId: "a", questions: [{ id: "c", prompt: "Which?", options }] } },
      { ask: "cursor/create_plan", params: { toolCallId: "b", plan: "Paint.", todos: [{ id: "1", content: "Mix" }] } },
    ];
    const answer = answering({ q1: { selectedOptionIds: ["2"] } });
    const { rig } = await play(steps, { harness: "cursor", workMode: "plan", answer });
    const answered = { outcome: { outcome: "answered", answers: [{ questionId: "c", selectedOptionIds: ["blue"] }] } };
    expect(rig.text).toBe(`${JSON.stringify(answered)}Paint.{"outcome":{"outcome":"accepted"}}`);
    expect(rig.payloads("plan.updated")).toMatchObject([{ steps: [{ body: "Mix", status: "pending" }] }]);
  });

  it("reports a missing login", async () => {
    const opening = play([], { harness: "cursor", results: { authenticate: undefined } });
    await expect(opening).rejects.toMatchObject({ code: "provider_login" });
  });
});

it("shows a plan once, whether it comes before, with or after the request to leave plan mode", async () => {
  const content = [{ type: "content", content: { type: "text", text: "My plan" } }];
  const update = { update: { sessionUpdate: "tool_call_update", toolCallId: "call", content } };
  const leave = { kind: "switch_mode", title: "Approve Plan" };
  const orders = [
    [update, permit(leave)],
    [permit({ ...leave, content }), update],
    [permit(leave), update],
  ];
  for (const steps of orders) expect((await play(steps)).rig.text.match(/My plan/g)).toHaveLength(1);
});

it("refuses an agent that speaks another version of the protocol", async () => {
  await expect(play([], { results: { initialize: { protocolVersion: 2 } } })).rejects.toThrow("ACP version 2");
});

it("resumes an agent that cannot load a conversation but can resume one", async () => {
  const initialize = { agentCapabilities: { sessionCapabilities: { resume: {} } } };
  const resume = (results) =>
    withScript({ turns: [], results }, async (rig) => (await rig.open({ resumeId: "earlier" })).id);
  expect(await resume({ initialize, "session/resume": {} })).toBe("earlier");
  await expect(resume({ initialize: { agentCapabilities: {} } })).rejects.toMatchObject({ code: "resume_failed" });
});
