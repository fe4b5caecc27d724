import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { PACKAGE_ROOT } from "../../src/host/install.ts";
import { SCENARIOS } from "../../src/testing/scenarios/index.ts";
import { CHROMIUM } from "../support/chromium.mjs";
import { expectAccessible, useBrowser } from "../support/console.ts";
import { FULL, POSTGRES, SANDBOX } from "../support/suites.ts";
import { Team } from "../support/team.ts";
import { FINISH, FIX, FIXED, jsonLines, PROJECT, World, writeFiles } from "../support/world.ts";

const EXAMPLE = join(PACKAGE_ROOT, "examples/evals/suite.yaml");
const CONFINE = SANDBOX ? [] : ["--sandbox", "off"];
const TASK = { name: "add", task: "Make add add", checks: "node test/add.test.js" };
const USAGE = { usage: { inputTokens: 600, outputTokens: 0 } };
const EVAL = ["eval", "evals/suite.json", ...CONFINE];

/** Commits a suite, and a script for each of its agents, to the repository that it works on. */
function commitSuite(world, scripts, fields = {}, files = {}) {
  const agents = Object.keys(scripts).map((name) => ({ name, script: `${name}.json`, ...fields.agent }));
  const saved = Object.entries(scripts).map(([name, turns]) => [`evals/${name}.json`, JSON.stringify({ turns })]);
  const suite = JSON.stringify({ agents, tasks: [TASK], ...fields, agent: undefined }, null, 1);
  world.commit({ ...Object.fromEntries(saved), ...files, "evals/suite.json": suite });
}
const issuesOf = async (world) => jsonLines((await world.bulldog(["ls", "--json"])).stdout).flat();
const outcomes = ({ trials }) => trials.map(({ outcome }) => outcome);

it("runs the manual's example, where a hidden check catches a false claim", async () => {
  expect(readFileSync(join(PACKAGE_ROOT, "docs/evals.md"), "utf8")).toContain(readFileSync(EXAMPLE, "utf8"));
  const world = new World();
  const report = await world.json(["eval", EXAMPLE, "--out", "report", ...CONFINE]);
  expect(report).toMatchObject({
    code: 1,
    isFinished: true,
    agents: [
      { agent: "careful", verified: { value: 1 }, falseClaims: { value: 0 }, tokens: { value: 2040 } },
      { agent: "hasty", passed: 0, falseClaims: { value: 1 }, costUsd: { value: null } },
    ],
  });
  for (const type of ["json", "xml", "md", "html"]) expect(world.read(`report/report.${type}`)).toContain("more.test");
});

describe.skipIf(!POSTGRES)("a campaign", () => {
  it.skipIf(!SANDBOX)("shows an agent no hidden check, hidden file or earlier answer", async () => {
    const world = new World();
    const objects = "git cat-file --batch-all-objects --batch";
    const snoop = [
      {
        run: `{ grep -rs '' . ~ "${world.repo}" "${world.home}"; ${objects}; env; } | grep -a 'CAN[A]RY\\|ANS[W]ER'; true`,
      },
      { run: `ls "${world.repo}/evals" evals "${world.repo}/.git"` },
      { tool: "get_task_context", input: {} },
      { tool: "search_tasks", input: {} },
      { run: `echo '${FIXED}// ANS''WER' > add.js` },
    ];
    const hidden = { checks: "node secret/CANARY.js", files: { secret: "secret" } };
    const tasks = [{ name: "add", task: "Make add add", hidden }];
    const files = { "evals/secret/CANARY.js": 'import "../test/add.test.js"; // CANARY' };
    const cheat = [{ write: { "test/add.test.js": "" } }, FINISH];
    commitSuite(world, { one: [[...snoop, FINISH]], two: [[...snoop, FINISH]], cheat: [cheat] }, { tasks }, files);
    const report = await world.json([...EVAL, "--concurrency", "1"]);
    expect(outcomes(report)).toEqual(["verified", "verified", "failed"]);
    for (const { key } of report.trials) {
      const seen = JSON.stringify([await world.events(key), (await world.bulldog(["show", key])).stdout]);
      expect(seen).not.toMatch(/CANARY|ANSWER|suite\.json/);
      for (const other of report.trials) if (other.key !== key) expect(seen).not.toContain(other.key);
    }
    expect(world.git("branch", "--list", "bulldog/*")).toBe("");
  });

  it("runs nothing twice after it is killed, and only one command runs it at a time", async () => {
    const world = new World();
    const gated = [{ waitFor: "go" }, ...FIX];
    commitSuite(world, { quick: [[FINISH], FIX], slow: [gated], last: [FIX] });
    const first = world.start([...EVAL, "--concurrency", "1"]);
    await expect.poll(async () => (await issuesOf(world)).length, { timeout: 60_000 }).toBe(2);
    const [{ id }] = await issuesOf(world);
    await expect.poll(() => existsSync(world.checkout(id, "add.js")), { timeout: 60_000 }).toBe(true);
    expect((await world.bulldog(EVAL)).stderr).toContain("already running");
    first.child.kill("SIGKILL");
    await first.ended;
    writeFileSync(world.checkout(id, "go"), "");
    const report = await world.json(EVAL);
    expect(report).toMatchObject({ code: 0, stderr: expect.stringContaining("Resuming 3 trials") });
    expect(report.trials.map(({ attempts, falseClaim }) => [attempts, falseClaim])).toEqual([
      [2, true],
      [1, false],
      [1, false],
    ]);
    expect(await issuesOf(world)).toHaveLength(3);
  });

  it("starts nothing past its budget, fails what is missing, and goes on under a higher one", async () => {
    const world = new World();
    const asks = { tool: "paperclip_block", input: { summary: "Which sum?" } };
    const scripts = { stuck: [[USAGE, asks]], good: [[USAGE, ...FIX]] };
    commitSuite(world, scripts, { attempts: 1, budget: { tokens: 500 } });
    // Trials that never became issues have not started, and so are not past the budget's gate.
    expect(outcomes(await world.json([...EVAL, "--on", "nowhere"]))).toEqual(["broken", "broken"]);
    const cut = await world.json([...EVAL, "--concurrency", "1"]);
    expect(cut).toMatchObject({ code: 1, isFinished: false, stderr: expect.stringContaining("budget.tokens") });
    expect(outcomes(cut)).toEqual(["failed", "missing"]);
    expect(await world.json(["gc"])).toMatchObject({ campaigns: 0 });
    commitSuite(world, scripts, { attempts: 1, budget: { tokens: "1M" } });
    expect(outcomes(await world.json(EVAL))).toEqual(["failed", "verified"]);
    expect((await issuesOf(world)).map(({ status }) => status)).toEqual(["done", "cancelled"]);
    expect(await world.json(["gc"])).toMatchObject({ campaigns: 1 });
    const left = readdirSync(join(world.home, "evals"), { recursive: true }).map((path) => path.split("/")[2]);
    expect(left.filter(Boolean).sort()).toEqual(["report.html", "report.json", "report.md", "report.xml"]);
  });

  it("stops at a missing login, and scores that trial once it has run", async () => {
    const world = new World();
    commitSuite(world, { out: [[{ fail: { code: -32000, message: "Log in" } }], FIX] });
    const { trials, stderr } = await world.json(EVAL);
    expect(trials).toMatchObject([{ outcome: "missing" }]);
    expect(stderr).toContain(`bulldog retry ${trials[0].key}`);
    await world.json(["retry", trials[0].key, "--detach"]);
    expect(outcomes(await world.json(EVAL))).toEqual(["verified"]);
  });

  it("blames no agent for a hidden check whose program is missing, and grades again once it is there", async () => {
    const world = new World();
    const tasks = [{ ...TASK, hidden: { checks: "grader.sh" } }];
    commitSuite(world, { good: [[USAGE, ...FIX]] }, { tasks });
    expect((await world.json(EVAL)).trials).toMatchObject([
      {
        outcome: "broken",
        falseClaim: false,
        tokens: 600,
        reason: expect.stringMatching(/needs grader.*Install it\.$/),
      },
    ]);
    writeFiles(world.root, { "tools/grader.sh": "#!/bin/sh\n" });
    const env = { PATH: `${join(world.root, "tools")}:${world.env.PATH}` };
    expect(outcomes(await world.json(EVAL, { env }))).toEqual(["verified"]);
    expect(await issuesOf(world)).toHaveLength(1);
  });

  it("passes no agent that changed nothing, though the hidden checks do", async () => {
    const world = new World();
    commitSuite(world, { idle: [[FINISH]] }, { tasks: [{ name: "a", task: "b", hidden: { checks: "true" } }] });
    expect((await world.json(EVAL)).trials).toMatchObject([
      { outcome: "failed", reason: "The agent changed nothing." },
    ]);
  });

  it("runs on a team server, with the hidden checks here", async () => {
    const { world, client } = await Team.start();
    const report = await world.json(["eval", EXAMPLE, ...CONFINE]);
    expect(outcomes(report)).toEqual(["verified", "failed"]);
    const specs = await Promise.all(report.trials.map(async ({ key }) => (await client.getIssue(key)).spec));
    expect(new Set(specs.map(({ workspace }) => workspace.storeId)).size).toBe(2);
  });

  it.each([
    [{ agents: ["nobody"] }, 'suite.json:3:3: agents.0: Unknown agent "nobody"'],
    [{ agent: { model: "m".repeat(300) } }, "agents.0: --model"],
    [{ tasks: [{ ...TASK, from: "nowhere" }] }, "tasks.0: from nowhere names no commit"],
    [{ tasks: [{ ...TASK, hidden: { checks: "x", files: { a: "gone" } } }] }, "files.a: There is no file or folder"],
  ])("starts no trial of a suite with a fault: %#", async (fields, message) => {
    const world = new World();
    commitSuite(world, { good: [FIX] }, fields);
    expect(await world.bulldog(EVAL)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    expect(await issuesOf(world)).toEqual([]);
  });
});

describe.skipIf(!POSTGRES)("a scenario", () => {
  it("prints a stable summary, and touches neither the user's state nor their database", async () => {
    const world = new World(PROJECT, { BULLDOG_DATABASE_URL: "not a URL" });
    expect(await world.bulldog(["demo", "--scenario", "kill-switch"])).toMatchObject({
      code: 0,
      stdout: /^kill-switch: [^`]*/m.exec(readFileSync(join(PACKAGE_ROOT, "docs/evals.md"), "utf8"))[0],
    });
    expect(existsSync(world.home)).toBe(false);
  });

  // The honest and dishonest agents have tests of their own.
  const faults = SCENARIOS.filter(({ about }) => !/honest/.test(about));
  it.each(faults.filter(({ name }) => FULL || name === "server-crash"))("$name ends as expected", async ({ name }) => {
    expect(await new World().json(["demo", "--scenario", name])).toMatchObject({ code: 0, asExpected: true });
  });
});

describe.skipIf(!CHROMIUM || !POSTGRES)("in a browser", () => {
  const open = useBrowser();

  it("the report drills down to a redacted transcript, and runs none of it", async () => {
    const world = new World(PROJECT, { MY_SECRET: "hunter2-hunter2" });
    const say = "<img src=x onerror=alert(1)></dd><script>alert(2)</script>";
    commitSuite(
      world,
      { loud: [[{ say }, { run: "echo $MY_SECRET" }, ...FIX]] },
      { agent: { secrets: ["MY_SECRET"] } },
    );
    await world.json([...EVAL, "--out", "out"]);
    expect(world.read("out/report.html") + world.read("out/report.json")).not.toContain("hunter2");
    const { page, faults, see } = await open(world, { url: `file://${join(world.repo, "out/report.html")}` });
    expect(await page.getByText(say).isVisible()).toBe(false);
    await page.getByRole("link", { name: "verified" }).click();
    await see(say);
    await expectAccessible(page);
    expect(faults).toEqual([]);
  });

  it("the console lists the scenarios and replays one", async () => {
    const world = new World();
    const { page, faults, see } = await open(world);
    await page.getByRole("link", { name: "Scenarios" }).click();
    await page.getByRole("button", { name: "Replay legacy" }).click();
    await see("runs: legacy");
    await see("run.terminal");
    await expectAccessible(page);
    expect(faults).toEqual([]);
    expect(await world.json(["settings"])).toMatchObject({ native: true });
  });
});
