import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { liveDaemon } from "../../src/host/daemon.ts";
import { Home } from "../../src/host/home.ts";
import { PACKAGE_ROOT } from "../../src/host/install.ts";
import { FULL, SANDBOX, SSHD } from "../support/suites.ts";
import { CHECK, FINISH, FIX, FIXED, PROJECT, textOf, World, writeFiles } from "../support/world.ts";
import { startHost } from "./sshd.ts";

const PARTITION_MS = FULL ? 60_000 : 2000;
const SECRET = "s3cret-value-0123456789";
const ON = ["--on", "ssh://box"];

const filesWith = (text, ...folders) => spawnSync("grep", ["-rlF", text, ...folders], { encoding: "utf8" }).stdout;

describe.runIf(SSHD)("SSH", () => {
  test("a run reaches a verified branch across a partition and a server's death", { timeout: 240_000 }, async () => {
    const world = new World(PROJECT, { TOKEN: SECRET, BULLDOG_IDLE_SECONDS: "10" });
    const host = await startHost(world);
    const count = { run: 'echo "length $(printf %s "$TOKEN" | wc -c)" >length.txt' };
    const turn = [
      { say: "Begun." },
      { waitFor: "cut" },
      count,
      { flood: "tools", count: 50 },
      { waitFor: "on" },
      ...FIX,
    ];
    const { issueId } = await world.run([turn], [...CHECK, ...ON, "--secret", "TOKEN", "--detach"]);
    await expect.poll(async () => textOf(await world.events(issueId)), { timeout: 60_000 }).toBe("Begun.");
    const [home] = host.homes();
    const { pid } = liveDaemon(home, "runner");
    const touch = (name) => writeFileSync(join(home.work(issueId), "agent/tree", name), "");

    host.wire.cut();
    touch("cut");
    await sleep(PARTITION_MS);
    expect(JSON.stringify(await world.events(issueId))).not.toContain("length.txt");
    // A short partition ends before ssh gives up, so its connection is broken by hand.
    if (!FULL) host.wire.reset();
    host.wire.heal();
    await expect.poll(async () => JSON.stringify(await world.events(issueId))).toContain("length.txt");
    expect(filesWith(SECRET, host.account, world.home).trim()).toBe(join(world.home, "variables", `${issueId}.json`));

    process.kill((await world.json(["status"])).serverPid, "SIGKILL");
    expect(liveDaemon(home, "runner").pid).toBe(pid);
    touch("on");
    const verdict = await world.json(["wait", issueId]);
    expect(verdict).toMatchObject({ code: 0, basis: "verified", attempts: 1 });
    expect(world.git("show", `${verdict.branch}:add.js`)).toBe(FIXED.trim());
    expect(world.git("show", `${verdict.branch}:length.txt`)).toBe(`length ${SECRET.length}`);
    const events = await world.events(issueId);
    expect(new Set(events.map(({ runId }) => runId)).size).toBe(1);
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, at) => at + 1));
    expect(existsSync(join(world.home, "work", issueId))).toBe(false);

    await expect.poll(() => readdirSync(home.work(""))).toEqual([]);
    await expect.poll(() => liveDaemon(home, "runner")).toBeUndefined();
    expect(filesWith(SECRET, world.root)).toBe("");
  });

  test("an unknown or changed host key parks the issue, though the user's config would accept it", async () => {
    const world = new World();
    const host = await startHost(world);
    host.trust(null);
    const parked = await world.bulldog(["run", "Fix it", ...world.agent([FIX]), ...CHECK, ...ON]);
    expect(parked.code).toBe(1);
    expect(parked.stdout).toMatch(/Host key verification failed.*Make `ssh box` work/s);
    const key = /Issue (\S+):/.exec(parked.stderr)[1];

    host.trust("stranger");
    expect((await world.bulldog(["retry", key])).stdout).toMatch(/Host key for box has changed/);
    expect(readdirSync(host.account)).toEqual([]);

    host.trust("host");
    expect(await world.json(["retry", key])).toMatchObject({ code: 0, basis: "verified" });
  });

  test.runIf(FULL)("a frozen runner parks its issue, and is replaced", { timeout: 400_000 }, async () => {
    const world = new World();
    const host = await startHost(world);
    await world.run([FIX], [...CHECK, ...ON]);
    process.kill(liveDaemon(host.homes()[0], "runner").pid, "SIGSTOP");
    host.wire.reset();
    const { issueId } = await world.run([FIX], [...CHECK, ...ON, "--detach"]);
    expect((await world.bulldog(["wait", issueId])).stdout).toContain("Its runner did not call back");
    expect(await world.json(["retry", issueId])).toMatchObject({ code: 0, basis: "verified" });
  });

  test.runIf(FULL)("a saved agent's work for a parent comes back to it", { timeout: 240_000 }, async () => {
    const world = new World();
    await startHost(world);
    // The host has this program under the same name, in another place.
    const [, , , command] = world.agent([[{ run: "cp draft.txt part.txt" }, FINISH]]);
    const node = join(world.root, "mine/node");
    writeFiles(world.root, { "mine/node": "" });
    chmodSync(node, 0o755);
    await world.bulldog(["agent", "add", "helper", "--agent", "acp", "--command", command.replace(/^\S+/, node)]);
    rmSync(node);
    const input = { title: "Part", assigneeActorId: "helper", checks: ["test -f part.txt"] };
    const turns = [[{ tool: "create_task", input }, { write: { "draft.txt": "draft" } }, FINISH], FIX];
    const verdict = await world.run(turns, [...CHECK, ...ON]);
    expect(verdict).toMatchObject({ code: 0, basis: "verified" });
    expect(world.git("show", `${verdict.branch}:part.txt`)).toBe("draft");
  });

  test.runIf(FULL && SANDBOX)("an agent does not see the homes of a host's other runners", async () => {
    const world = new World();
    await startHost(world);
    // Outside the account's home and /tmp, which are hidden anyway.
    const folder = mkdtempSync(join(PACKAGE_ROOT, ".cache/host-"));
    writeFiles(folder, { "homes/other/outbox.db": "" });
    await world.bulldog(["env", "add", "shared", "ssh://box", "--set", `folder=${folder}`]);
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const { branch } = await world.run([[{ run: `ls ${folder}/homes >seen` }, ...FIX]], [...CHECK, "--on", "shared"]);
    const { id } = await world.json(["env", "rm", "shared"]);
    await expect.poll(() => liveDaemon(new Home(join(folder, "homes", id)), "runner")).toBeUndefined();
    expect(world.git("show", `${branch}:seen`)).toBe(id);
  });

  test.runIf(FULL)("a saved environment is probed, used and removed, and its folder stays text", async () => {
    const world = new World();
    const host = await startHost(world);
    const folder = `it's $(touch pwned) "a" \`touch pwned\` dir`;
    expect((await world.bulldog(["env", "add", "big", "ssh://box", "--set", `folder=${folder}`])).code).toBe(0);
    const probed = await world.bulldog(["env", "probe", "big", "--json"]);
    const facts = { os: process.platform, arch: process.arch, node: process.versions.node, harnesses: [] };
    expect(probed.stderr).toBe("");
    expect(JSON.parse(probed.stdout)).toMatchObject([{ name: "big", facts }]);
    expect((await world.bulldog(["env", "ls"])).stdout).toMatch(/big +ssh:\/\/box .*glibc/);
    expect(readdirSync(host.account)).toEqual([folder]);

    const missing = await world.bulldog(["run", "Fix it", "--agent", "codex", "--on", "big", "--sandbox", "off"]);
    expect(missing.stdout).toMatch(/codex was not found on the runner's host.* npm install --global @openai\/codex@/);
    expect((await world.bulldog(["env", "rm", "big"])).stderr).toContain("is open on big");
    await world.bulldog(["cancel", /Issue (\S+):/.exec(missing.stderr)[1]]);
    const removed = await world.bulldog(["env", "rm", "big"]);
    expect(removed.stdout).toContain(`delete homes/${basename(host.homes(folder)[0].root)} `);
    await expect.poll(() => liveDaemon(host.homes(folder)[0], "runner")).toBeUndefined();

    await world.bulldog(["env", "add", "bare", "ssh://box", "--set", "node=/no/node"]);
    expect((await world.bulldog(["env", "probe", "bare"])).stderr).toContain("The host has no Node 20.19 or newer");
  });
});

test("this machine is probed, and a bad address or an unknown place is refused before ssh runs", async () => {
  const world = new World();
  expect((await world.bulldog(["env", "probe"])).stdout).toMatch(/^local .*Node [\d.]+\nsandbox /);
  const refusals = [
    [["env", "add", "x", "ssh://-oProxyCommand=id"], "Expected ssh://[user@]host[:port]"],
    [["env", "add", "local", "ssh://box"], "Expected a name"],
    [["env", "add", "x", "telnet"], "Choose one of: ssh"],
    [["run", "Go", ...world.agent([[FINISH]]), "--on", "ssh://-v"], "Expected ssh://[user@]host[:port]"],
    [["run", "Go", ...world.agent([[FINISH]]), "--on", "nowhere"], 'There is no environment "nowhere"'],
  ];
  for (const [args, message] of refusals)
    expect(await world.bulldog(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
