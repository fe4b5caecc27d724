import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import which from "which";
import { emptyPostgres } from "../support/databases.ts";
import { FULL, POSTGRES, SLOW } from "../support/suites.ts";
import { FINISH, FIX, FIXED, PROJECT, promptsOf, World } from "../support/world.ts";
import { crash, daemon, detach, floodNumbers, openFile, pause, upTo } from "./support.ts";

const FLOOD = { flood: "tools", count: 300 };
const logOf = (world, name) => readFileSync(join(world.home, `${name}.log`), "utf8");

async function expectWhole(world, issue) {
  expect(await issue.wait()).toMatchObject({ code: 0, basis: "verified" });
  expect((await issue.view()).runs).toHaveLength(1);
  expect(floodNumbers(await world.events(issue.key))).toEqual(upTo(300));
  for (const name of ["server", "runner"]) expect(logOf(world, name).split("\n").length).toBeLessThan(15);
}

test.runIf(which.sync("prlimit", { nothrow: true }))(
  "while the outbox and then the store cannot grow, nothing is acknowledged or lost",
  async () => {
    const world = new World();
    const issue = await detach(world, [[...pause("a"), FLOOD, ...pause("b"), ...FIX]]);
    const limit = (name, bytes) =>
      execFileSync("prlimit", [`--pid=${daemon(world.home, name).pid}`, `--fsize=${bytes}:`]);
    await issue.reached("a");
    // The checks on the base would inherit the limit.
    await expect.poll(async () => (await world.events(issue.key)).some(({ payload }) => payload.receipt)).toBe(true);
    for (const name of ["server", "runner"]) limit(name, 4000);
    issue.release("a");
    await expect.poll(() => logOf(world, "runner")).toContain("The outbox cannot be written");
    limit("runner", "unlimited");
    await expect.poll(() => logOf(world, "server")).toContain("events wait in the runner's outbox");
    expect(floodNumbers(await world.events(issue.key))).toEqual([]);
    limit("server", "unlimited");
    issue.release("b");
    await expectWhole(world, issue);
  },
);

test.runIf(SLOW)(
  "git that meets a full disk is tried again at each step, and a cancel does not wait for room",
  async () => {
    const world = new World();
    const flag = (name) => join(world.root, name);
    const refusing = `#!/bin/sh
for word; do case $word in read-tree|add|fetch) if [ -f "${flag("full")}-$word" ]; then
  echo >> "${flag("met")}-$word"
  [ $word = read-tree ] && echo "error: unable to write file 'add.js'" >&2 || echo "fatal: No space left on device" >&2
  exit 128
fi; esac; done
exec "${which.sync("git")}" "$@"`;
    writeFileSync(flag("git"), refusing, { mode: 0o755 });
    await world.json(["status"], { env: { PATH: `${world.root}:${world.env.PATH}` } });
    const steps = ["read-tree", "add", "fetch"];
    for (const step of steps) writeFileSync(flag(`full-${step}`), "");
    const issue = await detach(world, [FIX]);
    for (const step of steps) {
      await expect.poll(() => statSync(flag(`met-${step}`)).size).toBeGreaterThan(1);
      rmSync(flag(`full-${step}`));
    }
    expect(await issue.wait()).toMatchObject({ code: 0, basis: "verified" });
    expect((await issue.view()).runs).toHaveLength(1);

    renameSync(flag("met-add"), flag("full-add"));
    const cancelled = await detach(world, [FIX]);
    await expect.poll(() => existsSync(flag("met-add"))).toBe(true);
    await cancelled.client().act(cancelled.key, "cancel");
    expect(await cancelled.wait()).toMatchObject({ code: 130 });
    expect(readFileSync(world.checkout(cancelled.issueId, "add.js"), "utf8")).toBe(FIXED);
  },
);

/** A way to the test's own PostgreSQL that can be shut. */
async function gateTo(databaseUrl) {
  const url = new URL(databaseUrl);
  const target = { host: url.hostname, port: Number(url.port) };
  const sockets = [];
  let isOpen = true;
  const relay = createServer((client) => {
    if (!isOpen) return client.destroy();
    const pair = [client, connect(target)];
    for (const socket of pair) socket.on("error", () => {}).on("close", () => pair.map((each) => each.destroy()));
    pair[0].pipe(pair[1]).pipe(pair[0]);
    sockets.push(client);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void relay.close());
  url.port = relay.address().port;
  const set = (open) => {
    isOpen = open;
    if (!open) for (const socket of sockets.splice(0)) socket.destroy();
  };
  return { url: url.href, set };
}

test.runIf(POSTGRES)(
  "a run and a waiting command ride out a database outage, and a server crash during it",
  async () => {
    const gate = await gateTo(await emptyPostgres());
    const world = new World(PROJECT, { BULLDOG_DATABASE_URL: gate.url });
    const issue = await detach(world, [[{ say: "Starting." }, ...pause("a"), FLOOD, ...pause("b"), ...FIX]]);
    const logs = world.start(["logs", issue.key, "-f"]);
    await expect.poll(() => logs.stdout).toContain("Starting.");
    gate.set(false);
    issue.release("a");
    await issue.reached("b");
    await expect.poll(() => logOf(world, "server")).toContain("events wait in the runner's outbox");
    await crash(world, "server");
    await expect.poll(() => logOf(world, "server")).toContain("Start-up failed");
    issue.release("b");
    gate.set(true);
    const { code, stderr } = await logs.ended;
    expect([code, stderr.match(/Lost the server/g).length]).toEqual([0, 1]);
    await expectWhole(world, issue);
  },
);

test("gc frees ended issues, and keeps open ones, branches and unsaved work", async () => {
  const world = new World();
  const [done, edited] = [await detach(world, [FIX]), await detach(world, [FIX])];
  const open = await detach(world, [FIX], ["--review"]);
  for (const issue of [done, edited, open]) await issue.wait();
  writeFileSync(world.checkout(edited.issueId, "late.txt"), "Only here.");

  expect(await world.json(["gc"])).toMatchObject({ checkouts: 1, events: 0, kept: [{ key: edited.key }] });
  expect([done, edited, open].map(({ issueId }) => existsSync(world.checkout(issueId)))).toEqual([false, true, true]);
  openFile(world, "bulldog.db").exec("UPDATE issues SET updated_at = '2000-01-01T00:00:00.000Z'");
  expect((await done.client().gc()).events).toBeGreaterThan(20);
  expect(await world.events(done.key)).toMatchObject([{ payload: { code: "events_removed" } }]);
  expect(promptsOf(await world.events(open.key))).toHaveLength(1);
  expect(await done.client().gc({ olderThanMs: 0 })).toMatchObject({ checkouts: 0, events: 0, kept: [{}] });
  expect(await world.json(["merge", done.key])).toMatchObject({ applied: "commit" });
  expect(world.read("add.js")).toBe(FIXED);
});

test.runIf(FULL)("gc keeps a checkout that cannot be saved, and a collected issue can start again", async () => {
  const world = new World();
  const broken = await detach(world, [FIX]);
  const again = await detach(world, [[{ write: { "note.txt": "kept" } }, ...FIX], [FINISH]]);
  for (const issue of [broken, again]) await issue.wait();
  writeFileSync(join(world.checkout(broken.issueId), "../index"), "not an index");
  expect(await world.json(["gc", "--older-than", "0"])).toMatchObject({ checkouts: 1, kept: [{ key: broken.key }] });
  expect(readFileSync(world.checkout(broken.issueId, "add.js"), "utf8")).toBe(FIXED);
  expect(await world.json(["retry", again.key])).toMatchObject({ code: 0, basis: "verified" });
  expect(readFileSync(world.checkout(again.issueId, "note.txt"), "utf8")).toBe("kept");
});

test.runIf(FULL)("a full log is rotated", async () => {
  const world = new World();
  const issue = await detach(world, [pause("a")]);
  await issue.reached("a");
  const log = join(world.home, "runner.log");
  writeFileSync(log, Buffer.alloc(6_000_000, "x"));
  await crash(world, "server");
  await expect.poll(() => statSync(log).size).toBeLessThan(10_000);
  expect(statSync(`${log}.1`).size).toBe(6_000_000);
});
