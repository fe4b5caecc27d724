import { join } from "node:path";
import { quote } from "shell-quote";
import { expect, test } from "vitest";
import { LinkProxy } from "../../scripts/chaos/proxy.mjs";
import { scriptedAgentCommand } from "../../src/testing/script.ts";
import { FULL } from "../support/suites.ts";
import { CHECK, FINISH, FIX, FIXED, jsonLines, PROJECT, promptsOf, World, writeFiles } from "../support/world.ts";
import {
  crash,
  daemon,
  detach,
  floodNumbers,
  harnessesUnder,
  kill,
  leftovers,
  ofType,
  openFile,
  pause,
  upTo,
} from "./support.ts";

const UNCONFINED = [...CHECK, "--sandbox", "off"];
const FLOOD = { flood: "tools", count: 300 };
const failuresOf = ({ runs }) => runs.map(({ failure }) => failure?.code ?? null);

test("a turn goes on while the server is dead, and waiting commands bring the server back", async () => {
  const world = new World();
  const issue = await detach(world, [[...pause("a"), FLOOD, ...pause("b"), ...pause("c"), ...FIX]]);
  await issue.reached("a");
  const harnesses = harnessesUnder(world.root);
  await crash(world, "server");
  issue.release("a");
  await issue.reached("b");

  const [logs, wait] = [world.start(["logs", issue.key, "-f", "--json"]), world.start(["wait", issue.key, "--json"])];
  await expect.poll(() => logs.stdout).toContain("flood-299");
  await crash(world, "server");
  issue.release("b");
  await issue.reached("c");
  expect(harnessesUnder(world.root)).toEqual(harnesses);
  issue.release("c");

  expect(JSON.parse((await wait.ended).stdout)).toMatchObject({ basis: "verified" });
  const events = jsonLines((await logs.ended).stdout);
  expect(floodNumbers(events)).toEqual(upTo(300));
  expect(events.map(({ seq }) => seq - 1)).toEqual(upTo(events.length));
  expect(failuresOf(await issue.view())).toEqual([null]);
});

test("one conversation and one checkout outlive the runner and then the harness", async () => {
  const world = new World();
  const stray = { run: `node -e 'child_process.spawn("sleep", ["600"], { detached: true, stdio: "ignore" }).unref()'` };
  const turns = [[{ write: { "add.js": FIXED } }, stray, ...pause("a")], pause("b"), [FINISH]];
  const issue = await detach(world, turns, UNCONFINED);
  await issue.reached("a");
  const orphans = leftovers(world).map(({ pid }) => pid);
  await expect.poll(async () => promptsOf(await world.events(issue.key))).toHaveLength(1);
  await crash(world, "runner");
  await issue.reached("b");
  expect(leftovers(world).filter(({ pid }) => orphans.includes(pid))).toEqual([]);
  kill(harnessesUnder(world.root)[0].pid);

  expect(await issue.wait()).toMatchObject({ code: 0, basis: "verified", attempts: 1 });
  expect(failuresOf(await issue.view())).toEqual(["runner_restarted", "harness_exited", null]);
  const events = await world.events(issue.key);
  const sessions = events.filter(({ eventType }) => /^session\.(started|resumed)$/.test(eventType));
  expect(sessions.map(({ eventType }) => eventType)).toEqual(["session.started", "session.resumed", "session.resumed"]);
  expect(new Set(sessions.map(({ payload }) => payload.providerSessionId)).size).toBe(1);
  expect(promptsOf(events).join()).not.toContain("Handoff");
  expect(ofType(events, "run.terminal")).toHaveLength(3);
  expect(leftovers(world)).toEqual([]);
});

test.runIf(FULL)(
  "a harness that keeps dying spends the retry budget, and keeps its error, usage and work",
  async () => {
    const world = new World();
    const dying = [{ write: { "half.txt": "half" } }, { exit: 7 }];
    const issue = await detach(world, [[{ usage: { inputTokens: 5, outputTokens: 7 } }], dying, dying, dying]);
    expect(await issue.wait()).toMatchObject({
      code: 1,
      runStatus: "failed",
      usage: { inputTokens: 5, outputTokens: 7 },
    });
    const view = await issue.view();
    expect(view.path).toMatchObject({ kind: "recovery", reason: expect.stringContaining("exited with code 7") });
    expect(ofType(await world.events(issue.key), "run.terminal")).toHaveLength(3);
    expect(world.git("show", `bulldog/${issue.key}:half.txt`)).toBe("half");
  },
);

/** Flags for an agent that is `fail`, a line of shell, for its second and third start, which are both resumes. */
function failingResume(world, script, fail) {
  const agent = quote(scriptedAgentCommand(join(world.root, "scripts/script.json")));
  const wrapper = `echo >> "$HOME/starts"; case $(wc -l < "$HOME/starts") in *2|*3) ${fail};; esac; exec ${agent}`;
  writeFiles(world.root, { "scripts/script.json": JSON.stringify(script) });
  return ["--agent", "acp", "--command", quote(["/bin/sh", "-c", wrapper]), "--sandbox", "off"];
}

test.each([
  ["exit 0", "exit 0"],
  ...(FULL
    ? [
        ["plain text", "echo No such session; exit 1"],
        ["an error", ":"],
      ]
    : []),
])("a resume that fails with %s starts one fresh conversation from the handoff", async (_, fail) => {
  const world = new World();
  const secondTime = { run: `test -f tried && echo '${FIXED.trim()}' > add.js; touch tried` };
  const script = { turns: [[{ say: "The sign is wrong." }, secondTime, FINISH]], forgets: true };
  const { key, code } = await world.json(["run", "Make add add", ...failingResume(world, script, fail), ...CHECK]);
  expect(code).toBe(0);
  const events = await world.events(key);
  expect(ofType(events, "runner.diagnostic").map(({ payload }) => payload.code)).toEqual(["resume_failed"]);
  expect(promptsOf(events)).toEqual([
    expect.not.stringContaining("Handoff"),
    expect.stringMatching(/^Make add add.*# Handoff.*The sign is wrong\..*It is done\..*not done yet/s),
  ]);
});

test.runIf(FULL)("a result that was journaled behind a cut link arrives through the next runner", async () => {
  const proxy = await LinkProxy.start(() => daemon(world.home, "server").url);
  const world = new World(PROJECT, { BULLDOG_LINK_URL: proxy.url });
  const issue = await detach(world, [[...pause("a"), FLOOD, ...FIX]]);
  await issue.reached("a");
  proxy.isDown = true;
  proxy.cut();
  issue.release("a");
  const completions = openFile(world, "outbox.db").prepare("SELECT n FROM calls WHERE method = 'completeRun'");
  await expect.poll(() => completions.all()).toHaveLength(1);
  expect((await issue.view()).runs).toMatchObject([{ status: "running" }]);
  await crash(world, "runner");
  proxy.isDown = false;
  expect(await issue.wait()).toMatchObject({ code: 0, basis: "verified" });
  const events = await world.events(issue.key);
  expect(floodNumbers(events)).toEqual(upTo(300));
  expect(ofType(events, "run.result.accepted")).toHaveLength(1);
  await world.bulldog(["stop"]);
  proxy.close();
});

test.runIf(FULL)(
  "a runner whose outbox is damaged ends the old harness before the checkout is used again",
  async () => {
    const world = new World();
    const isAlone = {
      run: 'kill -0 "$(cat pid)" 2>/dev/null && ! grep -q ") Z" "/proc/$(cat pid)/stat" && touch shared',
    };
    const script = {
      turns: [
        [{ run: "echo $PPID > pid" }, ...pause("a")],
        [isAlone, ...FIX],
      ],
      ignoresCancel: true,
    };
    const issue = await detach(world, script, UNCONFINED);
    await issue.reached("a");
    await expect.poll(async () => promptsOf(await world.events(issue.key))).toHaveLength(1);
    await crash(world, "server");
    await crash(world, "runner");
    writeFiles(world.home, { "outbox.db": "damaged".repeat(1000), "outbox.db-wal": "" });
    expect(harnessesUnder(world.root)).toHaveLength(1);
    expect(await issue.wait()).toMatchObject({ code: 0, basis: "verified" });
    expect(failuresOf(await issue.view())).toEqual(["runner_lost", null]);
    expect(world.git("ls-tree", "--name-only", `bulldog/${issue.key}`)).not.toContain("shared");
    expect(leftovers(world)).toEqual([]);
  },
);

test.runIf(FULL)(
  "a frozen runner is replaced",
  async () => {
    const world = new World();
    const issue = await detach(world, [pause("a"), FIX]);
    await issue.reached("a");
    await expect.poll(async () => promptsOf(await world.events(issue.key))).toHaveLength(1);
    process.kill(daemon(world.home, "runner").pid, "SIGSTOP");
    expect(await issue.wait()).toMatchObject({ code: 0, basis: "verified" });
    expect(leftovers(world)).toEqual([]);
  },
  240_000,
);

test.runIf(FULL)("ten server restarts adopt the one runner and its harness", async () => {
  const world = new World();
  const issue = await detach(world, [[...pause("a"), ...FIX]]);
  await issue.reached("a");
  const [runner, harnesses] = [daemon(world.home, "runner").pid, harnessesUnder(world.root)];
  for (const _ of upTo(10)) {
    await crash(world, "server");
    expect(await world.json(["status"])).toMatchObject({ runnerPid: runner, running: 1 });
  }
  expect(harnessesUnder(world.root)).toEqual(harnesses);
  issue.release("a");
  expect(await issue.wait()).toMatchObject({ code: 0 });
  expect(leftovers(world)).toEqual([]);
});

/** A query that never ends, so that a trigger can hold the server inside one transaction. */
const FOREVER =
  "CREATE VIEW forever AS WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r";
const STEPS = [
  "INSERT ON native_run_finalizations",
  "UPDATE ON native_run_finalizations WHEN NEW.phase = 'workspace_finalizing'",
  "UPDATE ON native_run_finalizations WHEN NEW.phase = 'ready_for_assessment'",
  "INSERT ON work_assessments",
  "INSERT ON status_decisions",
  "UPDATE ON native_run_finalizations WHEN NEW.phase = 'committed'",
];

test("a server killed inside each step of one finalization leaves one result, decision and effect", async () => {
  const world = new World();
  const issue = await detach(world, [[...pause("a"), ...FIX]]);
  await issue.reached("a");
  const db = openFile(world, "bulldog.db");
  const isHeld = async () => {
    const health = fetch(`${daemon(world.home, "server").url}/api/health`, { signal: AbortSignal.timeout(300) });
    return health.then(
      () => false,
      ({ name }) => name === "TimeoutError",
    );
  };
  const phases = [];
  await crash(world, "server");
  db.exec(FOREVER);
  issue.release("a");
  for (const step of FULL ? STEPS : [STEPS[2], STEPS[5]]) {
    db.exec(`CREATE TRIGGER hold AFTER ${step} BEGIN SELECT * FROM forever; END`);
    await world.bulldog(["token"]);
    await expect.poll(async () => (await isHeld()) && (await isHeld())).toBe(true);
    await crash(world, "server");
    db.exec("DROP TRIGGER hold");
    phases.push(db.prepare("SELECT phase FROM native_run_finalizations").get()?.phase);
  }
  expect(phases).not.toContain("committed");
  expect(await issue.wait()).toMatchObject({ code: 0, basis: "verified", resolvedMode: "native" });
  for (const table of ["runs", "native_run_results", "work_assessments", "status_decisions"])
    expect([table, db.prepare(`SELECT * FROM ${table}`).all().length]).toEqual([table, 1]);
  const effects = db.prepare("SELECT effect_kind FROM status_decision_effects").pluck().all();
  expect(effects).toEqual([...new Set(effects)]);
  expect(world.git("rev-list", "--count", `main..bulldog/${issue.key}`)).toBe("1");
});
