// Runs in a Daytona environment: the real CLI, server, SDK and runner, with a stand-in for the service.
import { randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { FULL, HARNESSES, POSTGRES } from "../support/suites.ts";
import { Team } from "../support/team.ts";
import { CHECK, FIX, FIXED, textOf, World, writeFiles } from "../support/world.ts";
import { API_KEY, Daytona, SNAPSHOT } from "./stand-in.ts";

async function setUp({ isTeam = false } = {}) {
  const cloud = await Daytona.start();
  const env = { ...cloud.env, BULLDOG_IDLE_SECONDS: "4" };
  const { world } = isTeam ? await Team.start({ runners: 0, env }) : { world: new World(undefined, env) };
  // Daytona serves no port that the system would hand out.
  const port = randomInt(7500, 8000);
  const settings = ["--set", `snapshot=${SNAPSHOT}`, "--set", `port=${port}`];
  expect(await world.json(["env", "add", "cloud", "daytona", ...settings])).toMatchObject({ code: 0 });
  const begin = async (turns) => {
    const { issueId, stderr } = await world.run(turns, [...CHECK, "--on", "cloud", "--detach"]);
    return issueId ?? expect.fail(stderr);
  };
  const said = async (issueId) => textOf(await world.events(issueId));
  return {
    ...{ cloud, world, port, begin, said },
    hear: (issueId, text) => expect.poll(() => said(issueId), { timeout: 60_000 }).toContain(text),
    letGo: (issueId) => writeFiles(cloud.runnerHome(cloud.sandboxes[0], "work", issueId), { "agent/tree/go": "" }),
    killServer: async () => process.kill((await world.json(["status"])).serverPid, "SIGKILL"),
    async expectVerified(issueId) {
      const done = await world.json(["wait", issueId]);
      expect(done).toMatchObject({ code: 0, basis: "verified" });
      expect(world.git("show", `${done.branch}:add.js`)).toBe(FIXED.trim());
    },
  };
}

const HELD = [{ say: "Working." }, { waitFor: "go" }, { say: "Carried on." }, ...FIX];

describe.runIf(HARNESSES || FULL)("a run on Daytona", { timeout: 180_000 }, () => {
  it("is verified across a cut link and a killed server, and only then is the sandbox stopped", async () => {
    const { cloud, world, port, begin, said, hear, letGo, killServer, expectVerified } = await setUp();
    const knock = `node -e 'fetch("http://127.0.0.1:${port}/api/link").then(r => console.log("port says", r.status))'`;
    const issueId = await begin([[{ run: knock }, ...HELD]]);
    await hear(issueId, "Working.");
    expect(JSON.stringify(await world.events(issueId))).toContain("port says 426");

    cloud.cutLinks();
    await expect.poll(() => cloud.count(/UPGRADE/)).toBe(2);
    await killServer();
    // The work ends with the server away, and the ingress is still down when it returns.
    cloud.ingress = { status: 502 };
    letGo(issueId);
    await world.bulldog(["ls"]);
    await expect.poll(() => cloud.count(/UPGRADE/)).toBeGreaterThan(5);
    expect(cloud.sandboxes).toMatchObject([{ state: "started" }]);
    cloud.ingress = {};

    await expectVerified(issueId);
    expect(await said(issueId)).toBe("Working.Carried on.");
    await expect.poll(() => cloud.sandboxes.map(({ state }) => state)).toEqual(["stopped"]);

    const stored = readdirSync(world.home).filter((name) => /\.(db|log)/.test(name));
    const seen = [...cloud.sent, ...cloud.carried, ...stored.map((name) => readFileSync(join(world.home, name)))];
    expect(Buffer.concat(seen).includes(API_KEY)).toBe(false);
    expect(cloud.carried.length).toBeGreaterThan(0);
    expect(Buffer.concat(cloud.carried).includes("Working.")).toBe(false);
  });

  it("is suspended by `stop`, which stops the sandbox, and goes on at the next command", async () => {
    const { cloud, world, begin, hear, expectVerified } = await setUp();
    const issueId = await begin([[{ write: { "early.txt": "kept" } }, ...HELD], FIX]);
    await hear(issueId, "Working.");
    await world.bulldog(["stop"]);
    expect(cloud.sandboxes).toMatchObject([{ state: "stopped" }]);
    await expectVerified(issueId);
    const { branch, attempts } = await world.json(["show", issueId]);
    expect([world.git("show", `${branch}:early.txt`), attempts]).toEqual(["kept", 1]);
  });

  it("waits for a person when the ingress fails, and never dials out", async () => {
    const { cloud, world, begin, expectVerified } = await setUp();
    let calls = 0;
    const outside = createServer().on("connection", (socket) => ++calls && socket.destroy());
    await once(outside.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void outside.close());
    cloud.imageEnv = { BULLDOG_LINK_URL: `http://127.0.0.1:${outside.address().port}` };
    cloud.ingress = { status: 502 };
    const issueId = await begin([FIX]);
    const parked = await world.bulldog(["wait", issueId]);
    expect(parked.stdout).toMatch(/ingress did not lead to the runner.*502/s);
    expect(parked.code).not.toBe(0);
    await expect.poll(() => cloud.sandboxes[0].state).toBe("stopped");
    expect(calls).toBe(0);

    cloud.ingress = {};
    await world.bulldog(["retry", issueId]);
    await expectVerified(issueId);
    expect(cloud.sandboxes).toHaveLength(1);
  });

  it.runIf(FULL && POSTGRES)("is probed and used by a team server, with large files both ways", async () => {
    const { world, begin, expectVerified } = await setUp({ isTeam: true });
    expect((await world.bulldog(["env", "probe", "cloud"])).stdout).toContain(`Node ${process.versions.node}`);
    world.commit({ "in.bin": randomBytes(8_000_000) });
    const issueId = await begin([[{ run: "head -c 8000000 /dev/urandom > out.bin" }, ...FIX]]);
    await expectVerified(issueId);
    expect(world.git("cat-file", "-s", `${(await world.json(["show", issueId])).branch}:out.bin`)).toBe("8000000");
  });

  it.runIf(FULL)("adopts the sandbox of a server that died while making it", async () => {
    const { cloud, world, begin, expectVerified } = await setUp();
    const { serverPid } = await world.json(["status"]);
    cloud.faults.push({ on: /^POST \/api\/sandbox$/, after: () => void process.kill(serverPid, "SIGKILL") });
    const issueId = await begin([FIX]);
    await expect.poll(() => cloud.sandboxes.length).toBe(1);
    await expectVerified(issueId);
    expect(cloud.count(/^POST \/api\/sandbox$/)).toBe(1);
  });

  it.runIf(FULL)("keeps unsaved work when Daytona stops the sandbox in mid-run", async () => {
    const { cloud, world, begin, hear, expectVerified } = await setUp();
    const issueId = await begin([[{ write: { "early.txt": "kept" } }, ...HELD], FIX]);
    await hear(issueId, "Working.");
    cloud.stop(cloud.sandboxes[0]);
    await expectVerified(issueId);
    expect(world.git("show", `${(await world.json(["show", issueId])).branch}:early.txt`)).toBe("kept");
  });
});
