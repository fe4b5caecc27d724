import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "shell-quote";
import { describe, expect, onTestFinished, test } from "vitest";
import { VERSION } from "../../src/host/install.ts";
import { endTree } from "../../src/host/processes.ts";
import { StandingHome } from "../../src/runner/standing.ts";
import { emptyPostgres } from "../support/databases.ts";
import { freePort } from "../support/postgres.mjs";
import { FULL, POSTGRES } from "../support/suites.ts";
import { balancer, isRunning, Team, until } from "../support/team.ts";
import { CHECK, FINISH, FIX, FIXED, textOf, World } from "../support/world.ts";
import { otherRelease, probe, submit } from "./support.ts";

/** A turn that says "waiting", and goes on once `go` is in its checkout. */
const HELD = [{ say: "waiting" }, { waitFor: "go" }, ...FIX];
const letGo = ({ home }, { id }) => writeFileSync(join(home, "work", id, "agent/tree/go"), "");

test("`runner` and `serve` name what is wrong with how they were started", async () => {
  const world = new World(null, { BULLDOG_TOKEN: "token" });
  const connect = ["runner", "--connect", `http://127.0.0.1:${await freePort()}`];
  const cases = [
    [["runner", "--connect", "http://bulldog.invalid"], "Plain http"],
    [[...connect, "--label", "env:box"], "--label: Expected"],
    [connect, "Set BULLDOG_TOKEN", { env: { BULLDOG_TOKEN: "" } }],
    [["serve"], "needs PostgreSQL"],
  ];
  for (const [args, message, options] of cases)
    expect(await world.bulldog(args, options)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

describe.runIf(POSTGRES)("a standing runner", () => {
  test("follows the manual beside a local server, which keeps off its database", { timeout: 180_000 }, async () => {
    const [world, port] = [new World(), await freePort()];
    onTestFinished(() => endTree(new StandingHome(world.home).mark()));
    const lines = readFileSync("docs/team.md", "utf8").match(/^(\w+=\S+ )?bulldog .*/gm);
    const [me, rig, serve, runner, runners, run] = lines.map((line) =>
      parse(line.replace(/.*?bulldog /, "").replace(":7433", `:${port}`)).filter((word) => !word.comment),
    );
    const onServer = { env: { BULLDOG_DATABASE_URL: await emptyPostgres(), BULLDOG_PORT: String(port) } };
    const tokenOf = async (args) => (await world.bulldog(args, onServer)).stdout.trim();
    const [operator, BULLDOG_TOKEN] = await Promise.all([me, rig].map(tokenOf));
    await world.bulldog(["ls"], onServer);
    expect((await world.bulldog(serve, onServer)).stderr).toContain("A local server is using this database");
    await world.bulldog(["stop"]);
    const replica = world.start(serve, onServer);
    await until(() => replica.stdout.includes("Serving"));
    expect((await world.bulldog(runners, onServer)).stderr).toContain("Set BULLDOG_URL");

    const standing = world.start(runner, { env: { BULLDOG_TOKEN } });
    await until(() => standing.stdout.includes("has joined"));
    const asUser = { env: { BULLDOG_URL: `http://127.0.0.1:${port}`, BULLDOG_TOKEN: operator } };
    expect((await world.bulldog(runners, asUser)).stdout).toMatch(/ready +0 of 2 .* gpu/);
    const { issueId: id } = await world.json([...run, ...world.agent([HELD]), "--detach"], asUser);
    const log = world.start(["logs", id, "-f", "--json"], asUser);
    await until(() => log.stdout.includes('"text":"waiting'));
    expect(await world.run([FIX], CHECK)).toMatchObject({ basis: "verified" });
    await world.bulldog(["stop"]);
    letGo(world, { id });
    expect(await world.json(["wait", id], asUser)).toMatchObject({ basis: "verified" });
    expect((await log.ended).stdout.match(/"run\.terminal"/g)).toHaveLength(1);
  });

  test("takes the issue that asks for its label, keeps its token from the agent, and drains on SIGTERM", async () => {
    const team = await Team.start({ runners: 0 });
    const { world, client } = team;
    const peek = { run: "env > seen.txt" };
    const issue = await submit(team, [[peek, ...HELD]], ["--on", "runner:gpu"]);
    await until(async () => (await issue.view()).path.delay);
    expect((await world.bulldog(["show", issue.key])).stdout).toContain("bulldog runner --connect URL --label gpu");

    const [port, token] = [await freePort(), await team.newToken("runner")];
    const health = `http://127.0.0.1:${port}`;
    const flags = ["--label", "gpu", "--capacity", "2", "--name", "rig", "--health-port", String(port)];
    const runner = await team.addRunner({ flags, token, env: { BULLDOG_DATABASE_URL: team.databaseUrl } });
    await issue.says("waiting");
    expect((await world.bulldog(["runners"])).stdout).toMatch(/rig +ready +1 of 2 .* gpu/);
    expect(await probe(health, "ready")).toBe(200);

    runner.child.kill();
    await until(async () => (await client.listRunners())[0].state === "draining");
    expect([await probe(health, "health"), await probe(health, "ready")]).toEqual([200, 503]);
    const later = await submit(team, [FIX]);
    team.front.isDown = true;
    team.front.cut();
    letGo(runner, issue);
    await until(() => runner.stderr.includes("The link to the server failed"));
    expect(isRunning(runner)).toBe(true);
    team.front.isDown = false;
    expect(await runner.ended).toMatchObject({ code: 0 });
    await issue.reaches("done");
    expect(await later.runnerIds()).toEqual([]);
    const { stdout: diff } = await world.bulldog(["diff", issue.key]);
    expect(diff).toContain("+PATH=");
    for (const secret of [token, team.databaseUrl]) expect(diff).not.toContain(secret);

    expect((await team.addRunner({ home: runner.home })).runnerId).toBe(runner.runnerId);
    await later.reaches("done");
  });

  test("is refused without a runner token, in another company, at another version, and once revoked", async () => {
    const team = await Team.start({ runners: 0 });
    const { world } = team;
    const refusal = async (options) => (await team.launchRunner(options)).ended;
    const refused = { code: 2, stderr: expect.stringContaining("refused BULLDOG_TOKEN") };
    expect(await refusal({ token: team.token })).toMatchObject(refused);

    const foreign = await team.addRunner({ token: await team.newToken("runner", await team.newCompany()) });
    const issue = await submit(team, [FIX]);
    expect(await team.client.listRunners()).toEqual([]);
    expect((await refusal({ home: foreign.home })).stderr).toContain("Another runner uses");
    await team.db.updateTable("tokens").set({ revoked_at: "2027" }).where("scope", "=", "runner").execute();
    expect(await foreign.ended).toMatchObject(refused);
    expect(await refusal({ home: foreign.home })).toMatchObject(refused);

    const { cli } = world;
    world.cli = otherRelease(join(world.root, "other"), "99.0.0");
    const fix = `npm install --global bulldog-runner@${VERSION}`;
    expect(await refusal()).toMatchObject({ code: 2, stderr: expect.stringContaining(fix) });
    world.cli = cli;
    expect(await world.bulldog(["wait", issue.key])).toMatchObject({ code: 1, stdout: expect.stringContaining(fix) });
    expect(await issue.runnerIds()).toEqual([]);
  });

  test("that stays away loses its run, and later gets the issue back with the other's work", async () => {
    const team = await Team.start({ runners: 0 });
    const { world, client } = team;
    const line = await balancer(() => [team.url]);
    const first = await team.addRunner({ url: line.url });
    await world.bulldog(["settings", "set", "runnerTimeout", "1s"]);
    // Each runner has a conversation of its own. The first's opens with a failed attempt, the second's finds that saved.
    const opening = [{ run: "test -e one && touch two; touch one" }, FINISH];
    const repair = [
      { run: "test -e two || { echo stale > stale; test -e go; }" },
      { say: "waiting" },
      { waitFor: "two" },
    ];
    const issue = await submit(
      team,
      [opening, [...repair, { write: { "add.js": FIXED } }, FINISH]],
      ["--attempts", "2"],
    );
    await issue.says("waiting");
    const second = await team.addRunner();
    line.isDown = true;
    line.cut();
    await until(async () => (await issue.view()).path?.kind === "recovery", 80_000);
    expect((await issue.view()).runs.map(({ failure }) => failure?.code)).toEqual([
      undefined,
      "runner_lost",
      undefined,
    ]);

    const lostRun = () => team.db.selectFrom("runs").selectAll().where("number", "=", 2).execute();
    const asLost = await lostRun();
    line.isDown = false;
    await until(() => first.stdout.trim().split("\n").length === 2);
    second.child.kill();
    await second.ended;
    await client.act(issue.id, "retry");
    await until(async () => (await issue.runnerIds()).length > 3 && (await issue.view()).path?.kind !== "running");
    expect((await issue.runnerIds()).slice(0, 4)).toEqual([first, first, second, first].map((each) => each.runnerId));
    await issue.reaches("done");
    expect(await lostRun()).toEqual(asLost);
    const { stdout: diff } = await world.bulldog(["diff", issue.key]);
    expect(diff.match(/(?<=^diff --git a\/)\S+/gm)).toEqual(["add.js", "one", "two"]);
  });

  test.runIf(FULL)("keeps its run through a partition of a minute", { timeout: 180_000 }, async () => {
    const team = await Team.start({ runners: 0 });
    const line = await balancer(() => [team.url]);
    const runner = await team.addRunner({ url: line.url });
    const issue = await submit(team, [HELD]);
    await issue.says("waiting");
    await team.addRunner();
    line.isDown = true;
    line.cut();
    letGo(runner, issue);
    await new Promise((resolve) => setTimeout(resolve, 60_000));
    line.isDown = false;
    await issue.reaches("done");
    expect(await issue.runnerIds()).toEqual([runner.runnerId]);
    expect(textOf(await team.world.events(issue.key))).toContain("waiting");
  });
});
