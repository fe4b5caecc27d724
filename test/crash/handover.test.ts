// What passes from a run that ends badly, or from a process that dies, to whatever comes next.
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { BulldogClient } from "../../src/client/client.ts";
import { rawAgent } from "../guard/support.ts";
import { FULL } from "../support/suites.ts";
import { CHECK, FIX, FIXED, promptsOf, textOf, World } from "../support/world.ts";
import { crash, detach, leftovers, ofType, openFile, pause } from "./support.ts";

const WRITE_FIX = `fs.writeFileSync("add.js", ${JSON.stringify(FIXED)});`;

test("one client speaks across a restart of each process, and a message with no receipt comes marked", async () => {
  const world = new World();
  const issue = await detach(world, [pause("a"), [{ say: "Read." }, ...pause("b")], FIX]);
  const client = issue.client();
  await issue.reached("a");
  await crash(world, "server");
  await expect(client.say(issue.key, { text: "Lost." })).rejects.toMatchObject({ code: "server_unreachable" });
  await world.json(["status"]);
  await expect.poll(async () => promptsOf(await world.events(issue.key))).toHaveLength(1);
  await client.say(issue.key, { text: "First." });
  await crash(world, "runner");
  await issue.reached("b");
  await client.say(issue.key, { text: "Second." });
  issue.release("b");

  expect(await issue.wait()).toMatchObject({ code: 0, basis: "verified" });
  const [, second, third] = promptsOf(await world.events(issue.key));
  expect(second).toMatch(/do not act on it twice\.\)\nA person wrote:\nFirst\.$/);
  expect(third).toBe("A person wrote:\nSecond.");
});

test.runIf(FULL)("a harness that dies while the server is dead ends once, with its own error and usage", async () => {
  const world = new World();
  const usage = { inputTokens: 5, outputTokens: 7 };
  const issue = await detach(world, [[{ usage }], [...pause("a"), { exit: 7 }], FIX]);
  await issue.reached("a");
  await crash(world, "server");
  issue.release("a");
  const completions = openFile(world, "outbox.db").prepare("SELECT n FROM calls WHERE method = 'completeRun'");
  await expect.poll(() => completions.all()).toHaveLength(1);

  expect(await issue.wait()).toMatchObject({ code: 0, basis: "verified", usage });
  expect((await issue.view()).runs).toMatchObject([
    { failure: { code: "harness_exited", message: expect.stringContaining("code 7") } },
    { status: "succeeded" },
  ]);
  expect(ofType(await world.events(issue.key), "run.terminal")).toHaveLength(2);
});

test.runIf(FULL).each([
  {
    name: "prints an error and exits",
    turn: 'fs.writeSync(2, "No such model"); process.exit(3);',
    says: "No such model",
  },
  { name: "exits 0 in the middle of its turn", turn: 'await say("Done."); process.exit(0);', says: "code 0" },
])("a harness that $name at once fails each run once, with its own words", async ({ turn, says }) => {
  const world = new World();
  const { key, code } = await world.json(["run", "Make add add", ...rawAgent(world, turn), ...CHECK]);
  const failure = { code: "harness_exited", message: expect.stringContaining(says) };
  expect(code).toBe(1);
  expect(ofType(await world.events(key), "run.terminal")).toMatchObject(Array(3).fill({ payload: { failure } }));
});

test.runIf(FULL)("a harness that reports a 429 and exits 0 waits for its quota, and has not succeeded", async () => {
  const world = new World();
  const turn = 'setImmediate(() => process.exit(0)); return { code: -32603, message: "Error: 429 Slow down" };';
  const { key } = await world.json(["run", "Make add add", ...rawAgent(world, turn), ...CHECK, "--detach"]);
  const client = new BulldogClient(await world.server());
  await expect
    .poll(() => client.getIssue(key))
    .toMatchObject({ path: { delay: { code: "quota" } }, runs: [{ failure: { code: "provider_quota" } }] });
});

test.runIf(FULL)("a cancel outlasts the server and the runner, and clean-up then loses no file", async () => {
  const world = new World();
  const edits = { write: { "add.js": FIXED, "untracked.txt": "new" } };
  const issue = await detach(world, [[edits, ...pause("a")]], [...CHECK, "--sandbox", "off"]);
  await issue.reached("a");
  process.kill((await world.json(["status"])).runnerPid, "SIGSTOP");
  await issue.client().act(issue.key, "cancel");
  await crash(world, "server");
  await crash(world, "runner");

  expect(await issue.wait()).toMatchObject({ code: 130 });
  expect(leftovers(world)).toEqual([]);
  expect(await world.json(["gc"])).toMatchObject({ checkouts: 1 });
  expect(existsSync(world.checkout(issue.issueId))).toBe(false);
  const saved = (name) => world.git("show", `bulldog/${issue.key}:${name}`);
  expect([saved("add.js"), saved("untracked.txt")]).toEqual([FIXED.trim(), "new"]);
});

test.runIf(FULL)(
  "cancel ends a harness that hangs as it starts, and changes nothing once an issue is done",
  async () => {
    const world = new World();
    const hanging = ["--agent", "acp", "--command", `/bin/sh -c 'trap "" TERM; sleep 600'`, "--sandbox", "off"];
    const { key } = await world.json(["run", "Make add add", ...hanging, ...CHECK, "--detach"]);
    await expect.poll(() => leftovers(world).map(({ command }) => command.trim())).toContain("sleep 600");
    await world.bulldog(["cancel", key]);
    expect(await world.json(["wait", key])).toMatchObject({ code: 130 });
    expect(leftovers(world)).toEqual([]);

    const done = await world.run([FIX]);
    await world.bulldog(["cancel", done.key]);
    expect(await world.json(["wait", done.key])).toMatchObject({ code: 0, basis: "verified" });
  },
);

test.runIf(FULL)("output that comes after its turn is kept, and is no part of the next turn", async () => {
  const world = new World();
  const agent = rawAgent(
    world,
    `if (fs.existsSync("tried")) { ${WRITE_FIX} await say("Next."); }
    else { fs.writeFileSync("tried", ""); process.stdin.once("end", () => say("Late.")); }
    await call("paperclip_finish", { summary: "Done" });`,
  );
  const { key, code } = await world.json(["run", "Make add add", ...agent, ...CHECK]);
  const events = await world.events(key);
  const [first, second] = ofType(events, "turn.started");
  expect(code).toBe(0);
  expect(textOf(events.filter(({ runId }) => runId === first.runId))).toBe("Late.");
  expect(textOf(events.filter(({ turnId }) => turnId === second.turnId))).toBe("Next.");
});

test("a request or a response that is over the limit fails its run at once, and the next run goes on", async () => {
  const world = new World();
  const agent = rawAgent(
    world,
    `fs.appendFileSync("turns", "x");
    const bulk = { text: "x".repeat(33 * 2 ** 20) };
    const message = [{ id: 9, method: "ask", params: bulk }, { result: bulk, id: 2 }][fs.statSync("turns").size - 1];
    if (message) await write(JSON.stringify(message) + "\\n").then(() => new Promise(() => {}));
    ${WRITE_FIX} await call("paperclip_finish", { summary: "Done" });`,
  );
  const { key, code } = await world.json(["run", "Make add add", ...agent, ...CHECK]);
  const failures = ofType(await world.events(key), "run.terminal").map(({ payload }) => payload.failure?.message);
  const named = expect.stringMatching(/a request or response of 346030\d\d bytes/);
  expect([code, ...failures]).toEqual([0, named, named, undefined]);
});
