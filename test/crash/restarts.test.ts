import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { quote } from "shell-quote";
import { expect, onTestFinished, test } from "vitest";
import { startScriptedModel } from "../../src/testing/scripted-model.ts";
import { permitCommand } from "../support/permit.ts";
import { FULL, HARNESSES } from "../support/suites.ts";
import { CHECK, FINISH, FIX, FIXED, PROJECT, textOf, World } from "../support/world.ts";
import { crash, daemon, detach, harnessesUnder, leftovers, ofType, openFile, pause, upTo } from "./support.ts";

test("an unreadable row parks its own issue, and the others go on", async () => {
  const world = new World();
  const running = await detach(world, [pause("a")]);
  await running.reached("a");
  await running.client().changeSettings({ paused: true });
  const [queued, sound] = [await detach(world, [FIX]), await detach(world, [FIX])];
  await crash(world, "server");
  const damage = openFile(world, "bulldog.db").prepare("UPDATE issues SET spec_json = '{' WHERE id = ?");
  for (const { issueId } of [running, queued]) damage.run(issueId);

  await world.json(["settings", "set", "paused", "off"]);
  expect(await sound.wait()).toMatchObject({ code: 0, basis: "verified" });
  await expect.poll(() => leftovers(world)).toEqual([]);
  expect((await sound.client().listIssues()).find(({ key }) => key === queued.key).path).toMatchObject({
    kind: "recovery",
    reason: expect.stringContaining("issues.spec_json cannot be read"),
  });
});

test.runIf(FULL)("a report from an earlier turn does not finish a later one", async () => {
  const world = new World();
  const outcome = await world.run([[FINISH], [{ write: { "add.js": FIXED } }]]);
  expect(outcome).toMatchObject({ code: 3, attempts: 2, holds: ["no_report"], nativeResultId: null });
});

test.runIf(FULL)(
  "a subagent's permission request shows on the run, survives a restart, and gets its answer",
  async () => {
    const world = new World();
    const script = [[permitCommand("rm -r build", "child"), ...FIX]];
    const issue = await detach(world, script, [...CHECK, "--permissions", "approve-reads"]);
    await expect.poll(async () => JSON.stringify(await issue.client().requests(issue.key))).toContain("rm -r build");
    await crash(world, "server");
    expect(await world.bulldog(["answer", issue.key, "allow"])).toMatchObject({ code: 0 });
    expect(await issue.wait()).toMatchObject({ code: 0 });
    expect((await issue.view()).runs).toHaveLength(1);
    expect(textOf(await world.events(issue.key))).toContain('"optionId":"allow_once-id"');
  },
);

test.runIf(FULL)("a restart starts nothing for a paused agent, and then two runs at most", async () => {
  const world = new World();
  const [, , , command, ...sandbox] = world.agent([[...pause("a"), ...FIX]]);
  await world.json(["agent", "add", "night", "--agent", "acp", "--command", command, "--concurrency", "2"]);
  await world.json(["agent", "pause", "night"]);
  const { key } = await world.json(["run", "Make add add", "--agent", "night", ...sandbox, ...CHECK, "--detach"]);
  const witness = await detach(world, [FIX]);
  const { spec } = await witness.client().getIssue(key);
  for (const _ of upTo(49)) await witness.client().createIssue({ spec, variables: { PATH: world.env.PATH } });
  await witness.wait();
  await crash(world, "server");
  expect(await world.run([FIX])).toMatchObject({ code: 0 });
  expect(await world.json(["status"])).toMatchObject({ running: 0, queued: 50 });

  await world.json(["agent", "resume", "night"]);
  await expect.poll(() => harnessesUnder(world.root)).toHaveLength(2);
  await crash(world, "server");
  expect(await world.run([FIX])).toMatchObject({ code: 0 });
  expect(await world.json(["status"])).toMatchObject({ running: 2, queued: 48 });
});

test.runIf(FULL)("two issues that stage, branch and commit at once mix nothing", async () => {
  const world = new World();
  const git = (name) => [
    { run: `echo ${name} > ${name}.txt && git add -A && git checkout -qb ${name}` },
    ...pause("a"),
    { run: `git commit -qm ${name}` },
    ...FIX,
  ];
  const issues = [await detach(world, [git("one")]), await detach(world, [git("two")])];
  for (const issue of issues) await issue.reached("a");
  for (const issue of issues) issue.release("a");
  for (const issue of issues) await issue.wait();
  const added = ({ key }) => world.git("diff", "--name-only", "main", `bulldog/${key}`, "--", "*.txt");
  expect(issues.map(added)).toEqual(["one.txt", "two.txt"]);
  expect(world.git("status", "--porcelain", "--branch")).toBe("## main");
});

test.runIf(FULL)(
  "10,000 ended runs and 200 MB of output leave the server small and answering",
  async () => {
    const world = new World();
    const first = await detach(world, [FIX]);
    await first.wait();
    const db = openFile(world, "bulldog.db");
    const copy = (table, changed) => {
      const columns = db.prepare(`SELECT name FROM pragma_table_info('${table}')`).pluck().all();
      const values = columns.map((column) => (changed.includes(column) ? `${column} || n` : column));
      const numbers = "WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 10000)";
      db.exec(`${numbers} INSERT INTO ${table} SELECT ${values} FROM ${table}, copies`);
    };
    copy("issues", ["id", "key"]);
    copy("runs", ["id", "issue_id"]);

    const loud = await detach(world, [[{ flood: "text", count: 6_250_000 }, ...FIX]]);
    expect(await loud.wait()).toMatchObject({ code: 0 });
    let characters = 0;
    for await (const page of loud.client().runEvents((await loud.view()).summary.runId))
      characters += textOf(page).length;
    expect(characters).toBe(200_000_000);
    expect(await loud.client().listIssues()).toHaveLength(100);
    // Each limit is less than 200 MB above what the process needs, so neither can keep the output.
    for (const [name, limit] of Object.entries({ server: 400_000, runner: 300_000 })) {
      const kilobytes = Number(execFileSync("ps", ["-o", "rss=", "-p", daemon(world.home, name).pid]));
      expect(kilobytes, name).toBeLessThan(limit);
    }
  },
  600_000,
);

const finish = { call: { name: "paperclip_finish", input: { summary: "add adds." } } };
const fix = { shell: "sed -i 's/a - b/a + b/' add.js" };

async function withCodex(replies) {
  const model = await startScriptedModel(replies);
  onTestFinished(model.close);
  const world = new World(PROJECT, { OPENAI_API_KEY: "dummy-key" });
  world.env.PATH = `${join(HARNESSES, "node_modules/.bin")}:${world.env.PATH}`;
  const flags = ["--agent", "codex", "--model", "scripted-1", "--base-url", model.url, "--sandbox", "off", ...CHECK];
  return { model, world, flags };
}

test.runIf(HARNESSES)("the real Codex resumes its thread after the runner is killed", async () => {
  const { model, world, flags } = await withCodex([
    { text: "Looking.", shell: "sleep 600" },
    fix,
    finish,
    { text: "Fixed." },
  ]);
  const { key } = await world.json(["run", "Make add add", ...flags, "--detach"]);
  await expect.poll(() => leftovers(world).some(({ command }) => command.startsWith("sleep 600"))).toBe(true);
  await crash(world, "runner");
  expect(await world.json(["wait", key])).toMatchObject({ code: 0, basis: "verified" });
  expect(ofType(await world.events(key), "session.resumed")).toHaveLength(1);
  expect(JSON.stringify(model.requests[1].body.input)).toMatch(/Make add add.*Looking\..*cut short/s);
  expect(leftovers(world)).toEqual([]);
});

test.runIf(HARNESSES && FULL)(
  "the real Codex, with the ends of its turns filtered out, is asked and its work kept",
  async () => {
    const { world, flags } = await withCodex([fix, { text: "Fixed." }, finish, { text: "Reported." }]);
    const command = quote(["/bin/sh", "-c", `codex "$@" | grep --line-buffered -v '"turn/completed"'`, "codex"]);
    const issue = await world.json(["run", "Make add add", ...flags, "--command", command]);
    expect(issue).toMatchObject({ code: 0, basis: "verified" });
    expect(ofType(await world.events(issue.key), "turn.completed")).toHaveLength(1);
  },
  240_000,
);
