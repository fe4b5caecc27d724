// Both hosted agents, from the CLI through their real SDKs to stand-ins on loopback.
import { chmodSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BulldogClient } from "../../src/client/index.ts";
import { FULL, HARNESSES, POSTGRES } from "../support/suites.ts";
import { Team } from "../support/team.ts";
import { CHECK, PROJECT, textOf, World, writeFiles } from "../support/world.ts";
import { Anthropic, KEY } from "./anthropic.ts";
import { Aws } from "./aws.ts";
import { finish, USED } from "./stand-in.ts";

const NOTE = { call: ["report_progress", { body: "Half way." }] };
const HANG = { text: "Thinking.", hang: true };

async function hosted(agent, steps = []) {
  const provider = await new (agent === "agentcore" ? Aws : Anthropic)().start();
  provider.steps = steps;
  const config = JSON.stringify({ checks: ["false"], setup: "false", model: "a-local-model" });
  const world = new World({ ...PROJECT, "bulldog.json": config }, provider.env);
  // Nothing of a hosted agent's runs here, so it needs no sandbox.
  writeFiles(world.root, { "broken/bwrap": "#!/bin/sh\nexit 1\n" });
  chmodSync(join(world.root, "broken/bwrap"), 0o755);
  world.env.PATH = `${join(world.root, "broken")}:${world.env.PATH}`;
  const args = ["run", "Write a report"];
  const line = [...args, "--agent", agent, ...provider.flags];
  const run = (...flags) => world.json([...line, ...flags]);
  const untilHanging = async (...flags) => {
    const { key } = await run("--detach", ...flags);
    await expect.poll(async () => textOf(await world.events(key))).toContain(HANG.text);
    return key;
  };
  const failure = async (...flags) => {
    const { key } = await run("--detach", ...flags);
    const find = async () => (await world.events(key)).find(({ eventType }) => eventType === "run.terminal");
    await expect.poll(find).toBeDefined();
    return (await find()).payload.failure;
  };
  return { provider, world, args, line, run, untilHanging, failure };
}

const ofType = (events, type) => events.filter(({ eventType }) => eventType === type).map(({ payload }) => payload);
const toolsRun = (events) => ofType(events, "tool.execution.completed").filter(({ status }) => status === "completed");

describe.runIf(HARNESSES).each(["claude-managed", "agentcore"])("%s", (agent) => {
  const isAws = agent === "agentcore";

  test("through throttling and dropped streams each tool runs once, and the result goes to review", async () => {
    // AgentCore's cut call never reached Bulldog whole, so its model makes it again.
    const cut = isAws ? [{ ...NOTE, drop: true }, NOTE] : [{ ...NOTE, drop: true, undecided: true }];
    const steps = [{ text: "Looking.", shell: "ls" }, ...cut, finish(), { drop: true }];
    const { provider, world, run } = await hosted(agent, steps);
    provider.faults = [
      { on: /^POST \/(v1\/sessions |harnesses)/, status: 429, type: "ThrottlingException", times: 2 },
      { on: /user.custom_tool_result/, losesAnswer: true, times: 1 },
    ];
    provider.allowedTools = ["shell"];
    const local = { command: process.execPath, args: [join(import.meta.dirname, "../homes/server.mjs")] };
    writeFiles(world.root, { "mcp.json": JSON.stringify({ mcpServers: { local } }) });
    const first = await run("--mcp", join(world.root, "mcp.json"));
    expect(first.stderr).toContain("It gets none of your files");
    expect(first).toMatchObject({ code: 3, issueStatusAfter: "in_review", basis: null, branch: null, attempts: 1 });
    expect(first.usage).toMatchObject({ inputTokens: 4 * USED.input, costUsd: isAws ? null : 1 });
    const events = await world.events(first.key);
    expect(toolsRun(events).map(({ name }) => name)).toEqual([
      ...[isAws ? "shell" : "bash", "report_progress", "paperclip_finish"],
    ]);
    expect(ofType(events, "run.result.proposed")).toHaveLength(1);
    expect(ofType(events, "run.terminal")).toHaveLength(1);
    expect(textOf(events)).toBe("Looking.");
    expect(JSON.stringify(events)).not.toContain(KEY);
    const [session] = provider.sessions.values();
    const offered = (session.agent ?? session.request).tools.map(({ name, type }) => name ?? type);
    expect(offered).toEqual(expect.arrayContaining([isAws ? "browser" : "agent_toolset_20260401", "paperclip_finish"]));
    expect(offered).toContainEqual(expect.stringMatching(/^local_/));
    expect(offered).not.toContain("not_ours");
    expect(provider.states).toEqual(["halted"]);
    expect((await world.bulldog(["show", first.key])).stdout).toContain("Bulldog has no files to check");

    // The release needs a runner, and none is up. Its first try is refused.
    provider.faults = [{ on: /archive|^DELETE/, status: 403, type: "AccessDeniedException", times: 1 }];
    await world.bulldog(["stop"]);
    await world.bulldog(["approve", first.key]);
    expect(await world.json(["show", first.key])).toMatchObject({ basis: "reviewed" });
    await expect.poll(() => provider.states).toEqual(["released"]);
    await expect.poll(() => readdirSync(join(world.home, "hosted"))).toEqual([]);
    expect(provider.faults[0].times).toBe(0);
  });

  test("an interrupt and a killed runner both go on in the same session", async () => {
    const { provider, world, untilHanging } = await hosted(agent, [NOTE, HANG, HANG, finish()]);
    const key = await untilHanging();
    // One more than the SDK's own tries.
    provider.faults = [{ on: /stopruntimesession/, status: 409, type: "RetryableConflictException", times: 5 }];
    await world.bulldog(["interrupt", key, "Try another way"]);
    await expect.poll(() => provider.heard.at(-1)).toContain("Try another way");
    await expect.poll(async () => textOf(await world.events(key))).toBe(HANG.text.repeat(2));
    process.kill((await world.json(["status"])).runnerPid, "SIGKILL");
    expect(await world.json(["wait", key])).toMatchObject({ code: 3, usage: { inputTokens: 3 * USED.input } });
    const events = await world.events(key);
    expect(ofType(events, "session.resumed")).toHaveLength(1);
    expect(JSON.stringify(events)).not.toContain("may still be running");
    expect(toolsRun(events).map(({ name }) => name)).toEqual(["report_progress", "paperclip_finish"]);
    expect(provider.states).toEqual(["halted"]);
  });

  test.runIf(FULL || isAws)("a cancel releases the session, even if its runner has died", async () => {
    const { provider, world, untilHanging } = await hosted(agent, [HANG]);
    const key = await untilHanging();
    expect(provider.states).toEqual(["running"]);
    const { runnerPid } = await world.json(["status"]);
    process.kill(runnerPid, "SIGSTOP");
    await new BulldogClient(await world.server()).act(key, "cancel");
    process.kill(runnerPid, "SIGKILL");
    expect(await world.json(["wait", key])).toMatchObject({ code: 130 });
    await expect.poll(() => provider.states).toEqual(["released"]);
  });

  test.runIf(FULL || !isAws)(
    "a saved agent that has changed at its provider is refused until it is saved again",
    async () => {
      const { provider, world, args } = await hosted(agent, [finish()]);
      const saved = await world.json(["agent", "add", "cloud", "--harness", agent, ...provider.flags]);
      expect(saved.agent.hosted).toMatchObject({ version: "3", model: "model-1" });
      provider.drift();
      const refused = await world.bulldog([...args, "--agent", "cloud"]);
      expect(refused).toMatchObject({ code: 1, stdout: expect.stringContaining("has changed at its provider") });
      expect(provider.sessions.size).toBe(0);
      await world.json(["agent", "set", "cloud", "--hosted", "calls=50"]);
      expect(await world.json([...args, "--agent", "cloud"])).toMatchObject({ issueStatusAfter: "in_review" });
    },
  );

  test.runIf(FULL)("a session that the provider has lost is replaced, with a handoff", async () => {
    const { provider, world, run } = await hosted(agent, [finish("First try."), {}, finish()]);
    const { key } = await run();
    provider.forget();
    expect(await world.json(["reject", key, "Shorter, please"])).toMatchObject({ issueStatusAfter: "in_review" });
    expect(provider.heard.at(-2)).toMatch(/Write a report.*Handoff.*Shorter, please/s);
  });

  const busy = () => Array.from({ length: 9 }, () => NOTE);
  const opening = /^POST \/(v1\/sessions |harnesses)/;
  const fault = (status, type, more) => ({ faults: [{ on: opening, status, type, ...more }] });
  const error = (type, message = "No.") => ({ steps: [{ error: { type, message } }] });
  const wrapped = (name, words) => error("runtimeClientError", `An error occurred (${name}) when calling: ${words}`);
  const failures = isAws
    ? [
        ["hosted_limit", { steps: busy() }, "--hosted", "calls=3"],
        ["provider_quota", error("throttlingException")],
        ["provider_quota", fault(402, "ServiceQuotaExceededException")],
        ["hosted_limit", { steps: [{ shell: "ls" }, { shell: "ls" }] }, "--hosted", "calls=2"],
        ["token_budget_spent", { steps: busy() }, "--max-tokens", "200"],
        ["provider_quota", fault(429, "ThrottlingException")],
        ["provider_quota", wrapped("ThrottlingException", "Slow down.")],
        ["provider_login", fault(403, "AccessDeniedException")],
        ["provider_context", { steps: [{ stopReason: "model_context_window_exceeded" }] }],
        ["provider_model", wrapped("ValidationException", "The provided model identifier is invalid.")],
        ["provider_error", error("internalServerException")],
        ["provider_error", { steps: [{ drop: true }, { drop: true }, { drop: true }] }],
      ]
    : [
        ["hosted_limit", { steps: busy() }, "--hosted", "calls=3"],
        ["provider_quota", fault(429, "rate_limit_error", { headers: { "retry-after": "3600" } })],
        ["cost_budget_spent", { steps: busy() }, "--max-cost", "0.5"],
        ["token_budget_spent", { steps: busy() }, "--max-tokens", "200"],
        ["provider_quota", error("billing_error")],
        ["provider_quota", error("model_rate_limited_error")],
        ["provider_login", fault(403, "permission_error")],
        ["provider_context", error("compaction_limit_reached_error")],
        ["provider_context", fault(413, "request_too_large")],
        ["provider_model", fault(404, "not_found_error", { message: "The model model-1 was not found." })],
        ["provider_error", error("model_overloaded_error")],
      ];
  test.each(failures.slice(0, FULL ? undefined : 2))(
    "fails as %s, and leaves nothing running (%#)",
    async (code, set, ...flags) => {
      const { provider, failure } = await hosted(agent);
      Object.assign(provider, set);
      const failed = await failure(...flags);
      expect(failed.code).toBe(code);
      if (set.faults?.[0].headers) expect(Date.parse(failed.resetAt)).toBeGreaterThan(Date.now() + 3_000_000);
      await expect.poll(() => provider.states).not.toContain("running");
    },
  );
});

describe.runIf(HARNESSES)("before an issue is made", () => {
  test.each([
    [CHECK, "Bulldog cannot run a check. Leave out --check, and its result goes to your review."],
    ...(FULL
      ? [
          [["--trust"], "Leave out --trust"],
          [["--model", "other"], "takes no --model"],
          [["--hosted", "colour=red"], "agent, environment, budget, calls"],
          [["--hosted", "agent=agent_2"], "Anthropic: Not found."],
        ]
      : []),
  ])("%j is refused", async (flags, words) => {
    const { world, line } = await hosted("claude-managed");
    expect(await world.bulldog([...line, ...flags])).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
  });

  test("AgentCore refuses static keys and a bad token, and takes a container's role", async () => {
    const { provider, world, line } = await hosted("agentcore");
    const keys = { AWS_ACCESS_KEY_ID: "AKIADUMMY", AWS_SECRET_ACCESS_KEY: "dummy", AWS_ROLE_ARN: undefined };
    expect((await world.bulldog(line, { env: keys })).stderr).toContain("never static keys");
    expect(provider.requests).toEqual([]);
    writeFileSync(provider.env.AWS_WEB_IDENTITY_TOKEN_FILE, "another");
    expect((await world.bulldog(line)).stderr).toMatch(/InvalidIdentityToken.*Check the role/);
    const env = { ...keys, AWS_CONTAINER_CREDENTIALS_FULL_URI: `${provider.url}/container` };
    expect((await world.bulldog([...line, ...CHECK], { env })).stderr).toContain("cannot run a check");
    expect(provider.count(/GET \/harnesses/)).toBe(1);
  });
});

test.runIf(POSTGRES && FULL)("on a team server the runner alone needs a login, and releases the session", async () => {
  const { provider, world, args } = await hosted("agentcore", [finish()]);
  await Team.start({ world });
  await world.json(["agent", "add", "cloud", "--harness", "agentcore", ...provider.flags]);
  delete world.env.AWS_ROLE_ARN;
  const { key, issueStatusAfter } = await world.json([...args, "--agent", "cloud"]);
  expect(issueStatusAfter).toBe("in_review");
  await world.bulldog(["approve", key]);
  await expect.poll(() => provider.states).toEqual(["released"]);
});

test.runIf(HARNESSES)("a retry ends the turn that Anthropic resumes under the new budget", async () => {
  const { provider, world, run } = await hosted("claude-managed", [NOTE, NOTE, HANG, finish()]);
  const { key } = await run("--hosted", "budget=0.50");
  expect(ofType(await world.events(key), "run.terminal")).toMatchObject([{ failure: { code: "hosted_limit" } }]);
  expect(await world.json(["retry", key])).toMatchObject({ issueStatusAfter: "in_review" });
  expect(ofType(await world.events(key), "run.terminal")).toHaveLength(2);
  expect(provider.states).toEqual(["halted"]);
});

describe.runIf(HARNESSES && FULL)("claude-managed alone", () => {
  test("an issue keeps its version of the agent, and each run gets a fresh budget", async () => {
    const { provider, world, run } = await hosted("claude-managed", [finish(), {}, finish()]);
    const { key } = await run("--hosted", "budget=2");
    provider.version += 1;
    expect(await world.json(["reject", key, "Again"])).toMatchObject({ code: 3, usage: { costUsd: 1 } });
    expect([...provider.sessions.values()]).toMatchObject([
      { agent: { version: 3 }, budget: { max_list_cost: { amount: "250" } } },
    ]);
  });

  test("a call whose result could not be sent is closed by the next run, and not run again", async () => {
    const { provider, world, run } = await hosted("claude-managed", [NOTE, finish()]);
    const headers = { "retry-after": "0.01" };
    provider.faults = [{ on: /user.custom_tool_result/, status: 529, type: "overloaded_error", headers, times: 5 }];
    const { key, issueStatusAfter } = await run();
    expect(issueStatusAfter).toBe("in_review");
    const events = await world.events(key);
    expect(ofType(events, "session.resumed")).toHaveLength(1);
    expect(toolsRun(events).map(({ name }) => name)).toEqual(["report_progress", "paperclip_finish"]);
  });

  test("a delegated task with a check of its own goes to review too", async () => {
    const delegate = { call: ["create_task", { title: "A part", checks: ["true"] }] };
    const { provider, world, run } = await hosted("claude-managed", [delegate, {}, finish()]);
    await run("--detach");
    await expect.poll(() => provider.heard[1]).toBeDefined();
    const child = await world.json(["wait", JSON.parse(provider.heard[1]).key]);
    expect(child).toMatchObject({ issueStatusAfter: "in_review", basis: null });
  });

  test("a tool that the agent's own policy asks about waits for a person", async () => {
    const { provider, world, run } = await hosted("claude-managed", [{ shell: "rm -r data", asks: true }, finish()]);
    const { key } = await run("--detach");
    await expect.poll(async () => (await world.bulldog(["show", key])).stdout).toContain("rm -r data");
    await world.bulldog(["answer", key, "deny"]);
    expect(await world.json(["wait", key])).toMatchObject({ issueStatusAfter: "in_review" });
    expect(provider.heard[1]).toBe("deny");
  });
});
