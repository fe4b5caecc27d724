import { spawn } from "node:child_process";
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PACKAGE_ROOT, VERSION } from "../../src/host/install.ts";
import { endTree, identify, isAlive, signalProcess } from "../../src/host/processes.ts";
import { FULL, SANDBOX } from "../support/suites.ts";
import { CHECK, FINISH, FIX, FIXED, promptsOf, World } from "../support/world.ts";
import { crash, daemon, detach, leftovers, pause } from "./support.ts";

/** Behind a wrapper: a child that ignores SIGTERM, and a grandchild in a session of its own that does too. */
const STUBBORN = {
  run: `sh -c 'trap "" TERM HUP; sleep 600 & node -e "child_process.spawn(\\"sh\\", [\\"-c\\", \\"trap : TERM; while :; do sleep 1; done\\"], { detached: true, stdio: \\"ignore\\" }).unref()"' >/dev/null 2>&1`,
};

test.each(FULL && SANDBOX ? ["off", "auto"] : ["off"])(
  "cancel ends a stubborn tree and saves the work before it shows (sandbox %s)",
  async (sandbox) => {
    const world = new World();
    const script = { turns: [[STUBBORN, { write: { "half.txt": "half" } }, ...pause("a")]], ignoresCancel: true };
    const issue = await detach(world, script, [...CHECK, "--sandbox", sandbox]);
    await issue.reached("a");
    expect(leftovers(world).filter(({ command }) => /^(sleep 600|sh -c trap)/.test(command)).length).toBeGreaterThan(1);
    await Promise.all([issue.client().act(issue.key, "cancel"), issue.client().act(issue.key, "cancel")]);
    await expect.poll(async () => (await issue.view()).status).toBe("cancelled");
    expect(leftovers(world)).toEqual([]);
    expect(world.git("show", `bulldog/${issue.key}:half.txt`)).toBe("half");
    expect(await issue.client().act(issue.key, "cancel")).toMatchObject({ status: "cancelled", path: null });
  },
);

test.runIf(FULL)(
  "cancel at start-up, a timeout and a cancelled retry each free the issue for its next run",
  async () => {
    const world = new World();
    const forever = [{ waitFor: "never" }];
    const early = await detach(
      world,
      [FIX, FIX],
      [...CHECK, "--setup", `test -f ${world.root}/again || sleep 600`, "--sandbox", "off"],
    );
    await expect.poll(async () => (await early.view()).path.kind).toBe("running");
    await early.client().act(early.key, "cancel");
    expect(await early.wait()).toMatchObject({ code: 130 });
    writeFileSync(join(world.root, "again"), "");
    expect(await world.json(["retry", early.key])).toMatchObject({ code: 0, basis: "verified" });

    const slow = await detach(world, [forever, FIX], [...CHECK, "--timeout", "8s"]);
    expect(await slow.wait()).toMatchObject({ code: 1 });
    expect((await slow.view()).runs).toMatchObject([{ failure: { code: "run_timeout" } }]);
    expect(leftovers(world)).toEqual([]);
    await world.json(["settings", "set", "paused", "on"]);
    expect(await slow.client().act(slow.key, "retry")).toMatchObject({ path: { kind: "queued" } });
    expect(await slow.client().act(slow.key, "cancel")).toMatchObject({ status: "cancelled", path: null });
    await world.json(["settings", "set", "paused", "off"]);
    expect(await world.json(["retry", slow.key])).toMatchObject({ code: 0, basis: "verified" });
  },
);

test.runIf(FULL)(
  "what an agent's background job does after the turn reaches neither the checks nor the branch",
  async () => {
    const world = new World();
    const [go, edited] = ["go", "edited"].map((name) => join(world.root, name));
    const job = `until [ -f ${go} ]; do sleep 0.05; done; echo broken > add.js; touch ${edited}`;
    // Once it has passed, the check lets the job go, and gives it time to show that it still lives.
    const check = `${CHECK[1]} && touch ${go} && sleep 1 && ${CHECK[1]} && test ! -f ${edited}`;
    const late = { run: `(${job}) >/dev/null 2>&1 &` };
    const issue = await detach(world, [[late, ...FIX]], ["--check", check, "--sandbox", "off"]);
    expect(await issue.wait()).toMatchObject({ basis: "verified" });
    expect(leftovers(world)).toEqual([]);
    expect(`${world.git("show", `bulldog/${issue.key}:add.js`)}\n`).toBe(FIXED);
  },
);

test("a pid that has passed to another process is never signalled", async () => {
  const stranger = spawn("sleep", ["600"], { detached: true, stdio: "ignore" });
  onTestFinished(() => void stranger.kill());
  const formerOwner = { pid: stranger.pid, started: "earlier" };
  signalProcess(formerOwner, "SIGKILL");
  await endTree("no-such-mark", formerOwner);
  const real = identify(stranger.pid);
  expect(isAlive(real)).toBe(true);
  await endTree("no-such-mark", real);
  expect(isAlive(real)).toBe(false);
});

/** A check that passes on the fix, and on it first says `checking.reached` and waits for `checking.go`. */
const slowCheck = (folder) => [
  ...["--sandbox", "off", "--check"],
  `node test/add.test.js && touch ${folder}/checking.reached && until [ -f ${folder}/checking.go ]; do sleep 0.05; done`,
];

test("stop suspends a turn and unfinished checks, and neither a stop nor a crash in the checks costs a turn", async () => {
  const world = new World();
  const script = [[{ write: { "add.js": FIXED } }, ...pause("a")], [FINISH]];
  const issue = await detach(world, script, slowCheck(world.root));
  await issue.reached("a");
  await world.bulldog(["stop"]);
  expect(leftovers(world)).toEqual([]);
  expect((await world.json(["status"])).stderr).toContain("resuming 1 open issue");
  const isChecking = () => leftovers(world).some(({ command }) => command.startsWith("sleep"));
  await expect.poll(isChecking).toBe(true);
  await world.bulldog(["stop"]);
  expect(leftovers(world)).toEqual([]);
  await world.json(["status"]);
  await expect.poll(isChecking).toBe(true);
  await crash(world, "runner");
  writeFileSync(join(world.root, "checking.go"), "");
  expect(await issue.wait()).toMatchObject({ code: 0, basis: "verified" });
  expect(promptsOf(await world.events(issue.key))).toHaveLength(2);
  expect(leftovers(world)).toEqual([]);
});

test.runIf(FULL)("stop --drain lets the run under way end, and starts no other", async () => {
  const world = new World();
  const first = await detach(world, [[...pause("a"), ...FIX]]);
  await first.reached("a");
  const stop = world.start(["stop", "--drain"]);
  await expect.poll(() => stop.stderr).toContain("Waiting for 1 run");
  const second = await detach(world, [FIX]);
  first.release("a");
  expect(await stop.ended).toMatchObject({ code: 0 });
  expect(existsSync(world.checkout(second.issueId))).toBe(false);
  expect(await second.wait()).toMatchObject({ code: 0 });
  expect(await first.view()).toMatchObject({ status: "done", runs: [{ status: "succeeded" }] });
});

test.runIf(FULL)("a revoked runner suspends its run and leaves, and a new one takes it up", async () => {
  const world = new World();
  const issue = await detach(world, [pause("a"), FIX]);
  await issue.reached("a");
  const fenced = daemon(world.home, "runner");
  const { url, token } = await world.server();
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  expect((await fetch(`${url}/api/runner/revoke`, { method: "POST", headers, body: "{}" })).status).toBe(200);
  expect(await issue.wait()).toMatchObject({ code: 0, basis: "verified" });
  expect(isAlive(fenced)).toBe(false);
});

test("a newer CLI replaces the server at once, and the runner once its run has ended", async () => {
  const world = new World();
  const [current, old] = [world.cli, join(world.root, "old")];
  const manifest = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8"));
  cpSync(join(PACKAGE_ROOT, "dist"), join(old, "dist"), { recursive: true });
  symlinkSync(join(PACKAGE_ROOT, "node_modules"), join(old, "node_modules"));
  writeFileSync(join(old, "package.json"), JSON.stringify({ ...manifest, version: "0.0.1" }));
  world.cli = join(old, "dist/cli.cjs");
  const first = await detach(world, [[...pause("a"), ...FIX]], [...CHECK, "--sandbox", "off"]);
  await first.reached("a");

  world.cli = current;
  const second = await detach(world, [FIX]);
  expect([daemon(world.home, "server").version, daemon(world.home, "runner").version]).toEqual([VERSION, "0.0.1"]);
  first.release("a");
  expect(await second.wait()).toMatchObject({ code: 0 });
  expect(await first.view()).toMatchObject({ status: "done", runs: [{ status: "succeeded" }] });
  expect(daemon(world.home, "runner").version).toBe(VERSION);
});
