import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { POSTGRES, SSHD } from "../support/suites.ts";
import { Team } from "../support/team.ts";
import { CHECK, FINISH, FIX, FIXED, World } from "../support/world.ts";
import { startHost } from "./sshd.ts";

const chunksIn = async ({ db }) => (await db.selectFrom("parcel_chunks").select("n").execute()).length;

describe.runIf(POSTGRES)("git objects on a team server", () => {
  test("the branch reaches its author and a colleague through any replica, and later bases are small", async () => {
    const team = await Team.start({ replicas: 2 });
    const { world } = team;
    world.commit({ "big.bin": randomBytes(2_000_000) });
    const colleague = { cwd: join(world.root, "clone"), env: { BULLDOG_HOME: join(world.root, "colleague") } };
    world.git("clone", "--quiet", world.repo, colleague.cwd);
    world.write({ "unsaved.txt": "mine" });

    const first = await world.run([FIX]);
    expect(first).toMatchObject({ code: 0, basis: "verified" });
    expect(world.git("show", `${first.branch}:add.js`)).toBe(FIXED.trim());
    const before = await chunksIn(team);

    for (const { home } of team.replicas) rmSync(join(home, "repos"), { recursive: true, force: true });
    const flags = [...CHECK, "--after", first.issueId];
    const second = await world.run([[{ write: { "more.txt": "more" } }, FINISH]], flags, colleague);
    expect(second).toMatchObject({ code: 0, basis: "unbroken" });
    expect(world.git("-C", colleague.cwd, "show", `${second.branch}:add.js`)).toBe(FIXED.trim());
    expect(await chunksIn(team)).toBeLessThanOrEqual(before + 3);

    const fresh = { env: { BULLDOG_URL: (await team.addReplica()).url } };
    expect((await world.bulldog(["diff", second.issueId], fresh)).stdout).toMatch(/^diff --git a\/more.txt.*\+more/s);
    expect(await world.json(["merge", first.issueId], colleague)).toMatchObject({
      applied: "commit",
      paths: ["add.js"],
    });
    expect(readFileSync(join(colleague.cwd, "add.js"), "utf8")).toBe(FIXED);
    await world.bulldog(["wait", second.issueId], fresh);
    expect(world.git("show", `${second.branch}:more.txt`)).toBe("more");
    await expect.poll(() => readdirSync(join(team.runners[0].home, "work"))).toEqual([]);

    const { storeId } = (await team.client.getIssue(first.issueId)).spec.workspace;
    const other = team.clientAt(team.url, await team.newToken("operator", await team.newCompany()));
    expect((await other.listObjects(storeId)).commits).toEqual([]);
  });

  test("a standing runner gives its own values, and never its token", async () => {
    const team = await Team.start({ runners: 0 });
    const { world } = team;
    await team.addRunner({ env: { COLOUR: "the runner's" } });
    const note = [[{ run: 'echo "$COLOUR" >colour.txt' }, ...FIX]];
    const { branch } = await world.run(note, [...CHECK, "--env", "COLOUR"], { env: { COLOUR: "the user's" } });
    expect(world.git("show", `${branch}:colour.txt`)).toBe("the runner's");

    const refused = await world.bulldog(["run", "Go", ...world.agent([FIX]), "--env", "BULLDOG_TOKEN"]);
    expect(refused).toMatchObject({ code: 1, stdout: expect.stringContaining("BULLDOG_TOKEN is missing") });
    const [{ facts }] = JSON.parse((await world.bulldog(["env", "probe", "--json"])).stdout);
    expect(facts).toMatchObject({ os: process.platform, node: process.versions.node });
  });

  test.runIf(SSHD)("one replica launches an environment, for the server's own operator alone", async () => {
    const world = new World();
    const host = await startHost(world);
    const team = await Team.start({ world, replicas: 2, runners: 0 });
    const env = { BULLDOG_TOKEN: await team.newToken("operator", await team.newCompany()) };
    const flags = [...CHECK, "--on", "ssh://box", "--env", "HOST_ONLY"];
    const foreign = await world.bulldog(["run", "Go", ...world.agent([FIX]), ...flags], { env });
    expect(foreign.stderr).toContain("Only the server's own operator");
    expect((await world.bulldog(["env", "add", "x", "ssh://box"], { env })).code).toBe(2);
    expect(existsSync(join(world.root, "ssh/calls"))).toBe(false);

    expect(await world.run([FIX], flags)).toMatchObject({ code: 0, basis: "verified" });
    expect(host.calls().match(/ start /g)).toHaveLength(1);
  });
});
