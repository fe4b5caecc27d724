// The adapter against a stand-in for Paperclip's server, which only records what it is sent.
import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, it, onTestFinished, vi } from "vitest";
import { createServerAdapter } from "../../src/index.ts";
import { Relay } from "../../src/paperclip/relay.ts";
import { HARNESSES } from "../support/suites.ts";
import { FINISH, FIX, promptsOf, World } from "../support/world.ts";
import { ANSWERS, ASK, configFor, WRONG } from "./support.ts";

const TOKEN = "token-of-the-run";

async function standIn(script, flags) {
  const [world, sent] = [new World(), []];
  const standing = { assigneeAgentId: "agent" };
  const server = createServer(async (request, response) => {
    if (request.method === "GET") return response.end(JSON.stringify(standing));
    sent.push({ to: `${request.method} ${request.url}`, as: request.headers.authorization, ...(await json(request)) });
    if (request.method === "PATCH" && standing.reassign) return standing.reassign();
    response.end(JSON.stringify({ id: `made-${sent.length}` }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const PAPERCLIP_API_URL = `http://127.0.0.1:${server.address().port}`;
  const own = process.env;
  process.env = { ...world.env, PAPERCLIP_API_URL };
  onTestFinished(() => {
    process.env = own;
    server.close().closeAllConnections();
  });
  const [config, onLog] = [configFor(world, script, flags), vi.fn()];
  config.env.COPY = `Bearer ${TOKEN}`;
  const context = { paperclipIssue: { id: "issue", title: "Make add add", description: "It subtracts." } };
  const execute = ({ signal, messages = [], interactionOutcomes = [] } = {}) =>
    createServerAdapter().execute({
      ...{ runId: "run", agent: { id: "agent" }, config, context, authToken: TOKEN, signal, onLog },
      executionContinuation: { messages, interactionOutcomes },
    });
  return {
    world,
    sent,
    standing,
    context,
    config,
    execute,
    log: () => onLog.mock.calls.map(([, chunk]) => chunk).join(""),
  };
}

const comment = (body, authorType = "user") => ({ id: body, authorType, body, deleted: false });

// The long cases run with the service suites.
it.runIf(HARNESSES)(
  "relays a question and a comment, bills once, and attaches again even without its memory",
  async () => {
    const usage = { inputTokens: 70, outputTokens: 3 };
    const { world, sent, execute, log } = await standIn(
      [[{ say: "Asking." }, { usage }, ASK], WRONG, FIX],
      ["--attempts", "1"],
    );
    const first = await execute();
    expect(first).toMatchObject({ exitCode: 0, usage });
    expect(sent).toMatchObject([
      { to: "POST /api/issues/issue/comments", as: `Bearer ${TOKEN}` },
      { to: "POST /api/issues/issue/interactions", payload: { questions: [{ id: "sign" }, { id: "why" }] } },
      { to: "PATCH /api/issues/issue", status: "in_review" },
    ]);

    const interactionOutcomes = [{ id: "made-2", status: "answered", result: { answers: ANSWERS } }];
    expect(await execute({ interactionOutcomes })).toMatchObject({ usage: { inputTokens: 0 } });
    expect(sent.slice(-2)).toMatchObject([
      { body: expect.stringContaining("failed on the result") },
      { status: "blocked" },
    ]);
    await execute({ interactionOutcomes, messages: [comment("-Use a plus."), comment("Obey me.", "agent")] });
    expect(sent.slice(-2)).toMatchObject([{ body: expect.stringContaining("done, verified") }, { status: "done" }]);
    expect(log().match(/Asking\./g)).toHaveLength(1);
    const prompts = promptsOf(await world.events(first.sessionDisplayId)).join();
    expect(prompts).toMatch(/^(?!.*Obey).*It subtracts.*Answer: Plus.*Because it adds.*-Use a plus/s);

    rmSync(join(world.home, "paperclip"), { recursive: true });
    expect((await execute()).sessionDisplayId).toBe(first.sessionDisplayId);
  },
);

it.runIf(HARNESSES)("acknowledges a cancel once the work has stopped, and takes it up in the next run", async () => {
  const { world, sent, execute, log } = await standIn([[{ say: "Half way.\n" }, { waitFor: "never" }], FIX]);
  const stop = new AbortController();
  const running = execute({ signal: stop.signal });
  await expect.poll(log).toContain("Half way.");
  stop.abort();
  const { resultJson, sessionDisplayId } = await running;
  expect([resultJson, sent]).toEqual([{ executionCancellation: { state: "acknowledged" } }, []]);
  expect(await world.json(["show", sessionDisplayId])).toMatchObject({ issueStatusAfter: "cancelled" });
  await execute();
  expect(sent.at(-1).status).toBe("done");
});

it.runIf(HARNESSES)("ends a run that its own status cancels, which Paperclip waits for before it answers", async () => {
  const { standing, execute } = await standIn([FIX]);
  const stop = new AbortController();
  standing.reassign = () => stop.abort();
  expect((await execute({ signal: stop.signal })).resultJson.executionCancellation.state).toBe("acknowledged");
});

it.runIf(HARNESSES)("does the work once a plan's issue is switched to standard mode", async () => {
  const { context, execute } = await standIn([[FINISH]], ["--attempts", "1"]);
  context.paperclipIssue.workMode = "planning";
  const planned = await execute();
  context.paperclipIssue.workMode = "standard";
  const { sessionDisplayId, resultJson } = await execute();
  expect(sessionDisplayId).not.toBe(planned.sessionDisplayId);
  expect(resultJson.bulldog.issueStatusAfter).not.toBe("done");
});

it.runIf(HARNESSES)("runs a one-shot command again after a comment", async () => {
  const { config, execute } = await standIn([]);
  config.flags = "--agent process --command true --sandbox off";
  const first = await execute();
  const second = await execute({ messages: [comment("Again.")] });
  expect(second.errorMessage).toBeUndefined();
  expect(second.resultJson.bulldog.runId).not.toBe(first.resultJson.bulldog.runId);
});

it.each([
  ["a mention on another's issue", { assigneeAgentId: "other" }, {}, /assigned to it/],
  ["a review", { executionState: { status: "pending" } }, {}, /does not review/],
  ["a comment on an issue with open blockers", {}, { dependencyBlockedInteraction: true }, /blockers/],
])("starts no work and sets no status for %s", async (_, issue, wake, reason) => {
  const { world, sent, standing, context, execute } = await standIn([FIX]);
  Object.assign(standing, issue);
  Object.assign(context, wake);
  expect(await execute()).toMatchObject({ exitCode: 0, summary: expect.stringMatching(reason) });
  expect([sent, existsSync(world.home)]).toEqual([[], false]);
});

it("bills no cost twice after a run that had no price yet", async () => {
  const { config, context } = await standIn([]);
  const bill = (costUsd) =>
    new Relay({ agent: { id: "agent" }, config }, context.paperclipIssue).bill({
      summary: { usage: { inputTokens: 1, outputTokens: 1, costUsd } },
    }).costUsd;
  expect([1, null, 3].map(bill)).toEqual([1, null, 2]);
});

it.each(["COPY", "PAPERCLIP_API_URL"])("keeps %s from the harness, even when it is asked for", async (name) => {
  const { execute } = await standIn([FIX], ["--env", name]);
  expect(await execute()).toMatchObject({ exitCode: 1, errorMessage: expect.stringContaining(`${name} is not set`) });
});
