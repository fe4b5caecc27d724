import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { submit } from "../fleet/support.ts";
import { freePort } from "../support/postgres.mjs";
import { FULL, POSTGRES, SSHD } from "../support/suites.ts";
import { Team, until } from "../support/team.ts";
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

    // The balancer still leads to a replica that has gone.
    team.replicas.push({ url: `http://127.0.0.1:${await freePort()}`, child: { exitCode: null, signalCode: null } });
    const { issueId } = await world.run([FIX], [...CHECK, "--detach"]);
    team.replicas.pop();
    const first = await world.json(["wait", issueId]);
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

  test.runIf(FULL)("an issue that returns to a runner has what it did on another", { timeout: 240_000 }, async () => {
    const team = await Team.start();
    const { world } = team;
    const turn = [{ run: "echo turn >>turns.txt" }, FINISH];
    const first = await world.run([turn, turn, turn], ["--review"]);
    let [runner] = team.runners;
    for (const home of [undefined, runner.home]) {
      runner.child.kill();
      await runner.ended;
      runner = await team.addRunner({ home });
      await world.bulldog(["reject", first.issueId, "Again"]);
      await world.bulldog(["wait", first.issueId]);
    }
    expect(world.git("show", `${first.branch}:turns.txt`)).toBe("turn\nturn\nturn");
  });

  test.runIf(FULL)("a child's work reaches its parent across runners and replicas", { timeout: 240_000 }, async () => {
    const { world } = await Team.start({ replicas: 2, runners: 2 });
    for (const name of ["left", "right"])
      await world.bulldog([
        "agent",
        "add",
        name,
        ...world.agent([[{ run: `cp draft.txt ${name}` }, FINISH]]).slice(0, 4),
      ]);
    const delegate = (name) => ({
      tool: "create_task",
      input: { title: name, assigneeActorId: name, checks: [`test -f ${name}`] },
    });
    const first = [delegate("left"), delegate("right"), { write: { "draft.txt": "draft" } }, FINISH];
    const verdict = await world.run([first, FIX]);
    expect(verdict).toMatchObject({ code: 0, basis: "verified" });
    expect(world.git("show", `${verdict.branch}:left`, `${verdict.branch}:right`)).toBe("draftdraft");
  });

  test.runIf(SSHD)("the replica with the claim has an environment, for the server's own operator alone", async () => {
    const world = new World();
    const host = await startHost(world);
    const team = await Team.start({ world, replicas: 2, runners: 0 });
    const env = { BULLDOG_TOKEN: await team.newToken("operator", await team.newCompany()) };
    const flags = [...CHECK, "--on", "ssh://box", "--env", "HOST_ONLY"];
    const foreign = await world.bulldog(["run", "Go", ...world.agent([FIX]), ...flags], { env });
    expect(foreign.stderr).toContain("Only the server's own operator");
    expect((await world.bulldog(["env", "add", "x", "ssh://box"], { env })).code).toBe(2);
    expect(existsSync(join(world.root, "ssh/calls"))).toBe(false);

    const issue = await submit(team, [[{ say: "waiting" }, { waitFor: "go" }, ...FIX]], flags.slice(2));
    await issue.says("waiting");
    // As after an outage of the database. Two supervisors would cut each other's links for ever.
    const claims = team.db.updateTable("claims").where("name", "like", "environment%");
    await claims.set({ holder: "another", expires_at: "9999" }).execute();
    await until(async () => (await team.client.listRunners())[0].state === "away");
    writeFileSync(join(host.homes()[0].work(issue.id), "agent/tree/go"), "");
    await claims.set({ expires_at: "" }).execute();
    expect(await world.json(["wait", issue.id])).toMatchObject({ code: 0, basis: "verified" });
    expect(host.calls().match(/ start /g)).toHaveLength(1);
  });
});
