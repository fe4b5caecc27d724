import { existsSync, writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { BulldogClient } from "../../src/client/client.ts";
import { emptyPostgres } from "../support/databases.ts";
import { FULL, POSTGRES, SANDBOX } from "../support/suites.ts";
import { Team } from "../support/team.ts";
import { CHECK, FINISH, FIX, FIXED, PROJECT, World } from "../support/world.ts";

const WAIT = { timeout: 60_000 };
const DRAFT = { write: { "draft.js": "// Half way.\n" } };
const spend = (input_tokens) => ({ update: { sessionUpdate: "response_completed", usage: { input_tokens } } });
const PLOD = [spend(700), DRAFT, { waitFor: "never" }];

async function enter(world, scripts, flags = CHECK) {
  for (const [name, steps] of Object.entries(scripts))
    await world.json(["agent", "add", name, ...world.agent([steps]).slice(0, 4)]);
  const names = Object.keys(scripts).flatMap((name) => ["--race", name]);
  return ["run", "Make add add", ...names, ...flags, ...(SANDBOX ? [] : ["--sandbox", "off"])];
}
const reached = (world, { issueId }, file) =>
  expect.poll(() => existsSync(world.checkout(issueId, file)), WAIT).toBe(true);
const release = (world, { issueId }) => writeFileSync(world.checkout(issueId, "go"), "");

it("runs the manual's example: the first verified agent wins, and the other is cancelled", async () => {
  const world = new World();
  const { code, stdout } = await world.bulldog(await enter(world, { slow: PLOD, quick: FIX }));
  expect(code).toBe(0);
  expect(stdout).toMatch(/^quick \(\w+\) won: it was the first to be verified\.\n\n\w+ +slow +cancelled/);
});

describe.skipIf(!POSTGRES)("a race", () => {
  it("is ended by the server alone, after a crash too, and keeps the loser's work", async () => {
    const world = new World(PROJECT, { BULLDOG_DATABASE_URL: await emptyPostgres() });
    const line = await enter(world, { slow: PLOD, quick: [{ waitFor: "go" }, ...FIX] });
    const [slow, quick] = (await world.json([...line, "--detach"])).race.entrants;
    await reached(world, slow, "draft.js");
    await reached(world, quick, "add.js");
    process.kill((await world.json(["status"])).serverPid, "SIGKILL");
    release(world, quick);
    expect(await world.json(["wait", slow.key])).toMatchObject({ code: 130, usage: { inputTokens: 700 } });
    expect(world.git("show", `bulldog/${slow.key}:draft.js`)).toContain("Half way");
    const ended = await world.json(["race", slow.key]);
    expect(ended).toMatchObject({ code: 0, key: quick.key, basis: "verified", race: { winner: quick.key } });
  });

  it.each([
    ["a later verified result wins", [{ write: { "two.js": "", "test/two.test.js": 'import "../two.js";' } }], 1],
    ["the first unbroken one wins if none is verified", [DRAFT], 0],
  ])("waits out an unbroken result, and %s", async (_, steps, winner) => {
    const world = new World({ ...PROJECT, "add.js": FIXED });
    const scripts = { early: [DRAFT, FINISH], late: [{ waitFor: "go" }, { run: "rm go" }, ...steps, FINISH] };
    const { entrants } = (await world.json([...(await enter(world, scripts, ["--check", "node --test"])), "--detach"]))
      .race;
    expect(await world.json(["wait", entrants[0].key])).toMatchObject({ basis: "unbroken" });
    await reached(world, entrants[1], "add.js");
    const client = new BulldogClient(await world.server());
    expect(await client.getRace(entrants[0].key)).toMatchObject({ winnerId: null, isOver: false });
    release(world, entrants[1]);
    expect(await world.json(["race", entrants[0].key])).toMatchObject({ code: 0, key: entrants[winner].key });
  });

  it("stops every entrant when together they have spent the one budget", async () => {
    const world = new World();
    const { code, race } = await world.json([...(await enter(world, { a: PLOD, b: PLOD })), "--max-tokens", "1000"]);
    expect({ code, winner: race.winner }).toEqual({ code: 1, winner: null });
    for (const { key } of race.entrants) expect((await world.bulldog(["show", key])).stdout).toContain("--max-tokens");
  });

  it.skipIf(!FULL)("brings the winner's branch from a team server", async () => {
    const { world } = await Team.start();
    const { code, branch } = await world.json(await enter(world, { slow: PLOD, quick: FIX }));
    expect([code, world.git("show", `${branch}:add.js`)]).toEqual([0, FIXED.trim()]);
  });

  it("is cancelled whole by Ctrl-C", async () => {
    const world = new World();
    const command = world.start(await enter(world, { a: PLOD, b: PLOD }));
    await expect.poll(() => command.stderr.match(/: running/g)?.length, WAIT).toBe(2);
    command.child.kill("SIGINT");
    expect(await command.ended).toMatchObject({
      code: 130,
      stdout: expect.stringMatching(/a +cancelled.*\n.* b +cancelled/),
    });
  });

  it("makes no issue if an entrant is unfit", async () => {
    const world = new World();
    const line = await enter(world, { a: FIX }, []);
    for (const [flags, message] of [
      [CHECK, "2 to 10 agents"],
      [["--race", "a"], "Give --check"],
      [["--race", "nobody", ...CHECK], "Unknown agent"],
      [["--race", "a", "--model", "x"], "cannot be used with"],
    ])
      expect(await world.bulldog([...line, ...flags])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(message),
      });
    expect(await new BulldogClient(await world.server()).listIssues()).toEqual([]);
  });
});
