import { sql } from "kysely";
import { describe, expect, onTestFinished, test } from "vitest";
import { Changes } from "../../src/server/context.ts";
import { Relay } from "../../src/server/fleet/relay.ts";
import { openDatabase } from "../../src/store/database.ts";
import { emptyPostgres } from "../support/databases.ts";
import { FULL, POSTGRES } from "../support/suites.ts";
import { balancer, Team, until } from "../support/team.ts";
import { FIX } from "../support/world.ts";
import { submit } from "./support.ts";

describe.runIf(POSTGRES)("replicas", () => {
  test("hear of more commits than one notice holds, and catch up on one that had no notice", async () => {
    const url = await emptyPostgres();
    const db = await openDatabase({ url });
    const [teller, hearer] = [new Changes(), new Changes()];
    const relays = [teller, hearer].map((changes) => new Relay({ db, changes }, url));
    onTestFinished(() => Promise.all(relays.map((relay) => relay.close())).then(() => db.destroy()));
    const heard = new Set();
    hearer.on("state", (id) => heard.add(id));
    await until(() => relays.every(({ isListening }) => isListening));
    const ids = Array.from({ length: 1000 }, () => crypto.randomUUID());
    for (const id of ids) teller.state(id);
    await expect.poll(() => [...heard]).toEqual(ids);
    await new Promise((resolve) => hearer.once("issue:untold", resolve));
  });

  test("pass a command to a runner on another, hand over on SIGTERM, and refuse a newer database", async () => {
    const team = await Team.start({ replicas: 2, runners: 0 });
    const [near, far] = team.replicas;
    await team.addRunner({ url: far.url });
    team.client = team.clientAt(near.url);
    const issue = await submit(team, [[{ say: "waiting" }, { waitFor: "never" }, ...FIX]]);
    await issue.says("waiting");
    const waiting = team.world.start(["logs", issue.key, "-f", "--json"]);
    await until(() => waiting.stdout.includes('"text":"waiting'));
    await team.client.act(issue.id, "cancel");
    expect((await waiting.ended).stdout).toContain("run.terminal");
    await issue.reaches("cancelled");

    const stream = await fetch(`${far.url}/api/issue-stream`, { headers: { authorization: `Bearer ${team.token}` } });
    far.child.kill();
    // A stream that was cut, and not ended, would reject.
    await expect(stream.text()).resolves.toBeDefined();
    expect((await far.ended).code).toBe(0);

    await sql`INSERT INTO schema_version VALUES (99)`.execute(team.db);
    for (const { ended } of [near, team.launchReplica()])
      expect(await ended).toMatchObject({
        code: expect.toBeOneOf([1, 2]),
        stderr: expect.stringContaining("A newer Bulldog"),
      });
  });

  test.runIf(FULL)("carry on a run whose replica froze in a burst of events", { timeout: 240_000 }, async () => {
    const team = await Team.start({ replicas: 2, runners: 0 });
    const [frozen, other] = team.replicas;
    let target = frozen;
    await team.addRunner({ url: (await balancer(() => [target.url])).url });
    team.client = team.clientAt(other.url);
    const issue = await submit(team, [[{ say: "waiting" }, { flood: "tools", count: 1000, perSecond: 100 }, ...FIX]]);
    await issue.says("waiting");
    frozen.child.kill("SIGSTOP");
    target = other;
    await until(async () => (await issue.view()).status === "done", 200_000);
    frozen.child.kill("SIGCONT");
    expect(await team.clientAt(frozen.url).getIssue(issue.id)).toMatchObject({ status: "done", runs: [{}] });
  });
});
