import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Home } from "../../src/host/home.ts";
import { openSqlite } from "../../src/host/sqlite.ts";
import { Away } from "../../src/runner/away.ts";
import { ROUTES } from "../../src/server/api/app.ts";
import { ensureAgent, findAgent } from "../../src/store/company/agents.ts";
import { createCompany, ensureDefaultCompany, findCompany } from "../../src/store/company/companies.ts";
import { copyHistory } from "../../src/store/copy.ts";
import { openDatabase } from "../../src/store/database.ts";
import { emptyPostgres, sampleSpec } from "../support/databases.ts";
import { Desk } from "../support/desk.ts";
import { startReceiver } from "../support/receiver.ts";
import { POSTGRES } from "../support/suites.ts";
import { Team } from "../support/team.ts";
import { CHECK, FINISH, FIX, FIXED, World } from "../support/world.ts";
import { dump, fillHistory, tokenFor } from "./support.ts";

async function teamDatabase() {
  const db = await openDatabase({ url: await emptyPostgres() });
  onTestFinished(() => db.destroy());
  return { db, companyId: await ensureDefaultCompany(db) };
}

/** Every read in the route table, of every issue, run and agent. The rest describe a process, not a history. */
async function readEverything({ url, token }) {
  const get = async (path) => {
    const response = await fetch(`${url}/api${path}`, { headers: { authorization: `Bearer ${token}` } });
    return { http: response.status, text: await response.text() };
  };
  const ids = {};
  for (const kind of ["issues", "heartbeat-runs", "agents"])
    ids[kind] = JSON.parse((await get(`/${kind}`)).text).map(({ id }) => id);
  const answers = {};
  for (const { method, path, produces } of ROUTES) {
    if (
      method !== "get" ||
      produces === "text/event-stream" ||
      /^\/(status|runners|browser|env|objects|scenarios|tokens|companies)/.test(path)
    )
      continue;
    for (const id of (path.includes(":") && ids[path.split("/")[1]]) || [""]) {
      const { http, text } = await get(path.replace(/:\w+/g, id));
      answers[`${path} ${id}`] = [http, text.replace(/"asOf":"[^"]+"/, "")];
    }
  }
  return answers;
}

describe.runIf(POSTGRES)("bulldog copy", () => {
  test("gives a team server the same answers and the work, and leaves the source as it was", async () => {
    const world = new World();
    const { issueId } = await world.run([[{ say: "NUL \u0000 and \ud800" }, FINISH], FIX], CHECK);
    const before = await readEverything(await world.server());
    expect(before[`/issues/:id/diff ${issueId}`]).toEqual([200, expect.stringContaining(`+${FIXED}`)]);
    await world.bulldog(["stop"]);
    const source = readFileSync(join(world.home, "bulldog.db"));

    const team = await Team.start({ world });
    // The team has used the same agent before.
    await ensureAgent(team.db, team.companyId, JSON.parse(before[`/issues/:id ${issueId}`][1]).spec.agent);
    const copy = ["copy", "--database-url", team.databaseUrl];
    expect(await world.json(copy)).toMatchObject({ code: 0, rows: { issues: 1, runs: 2 } });
    expect(await readEverything(team)).toEqual(before);
    expect(readFileSync(join(world.home, "bulldog.db")).equals(source)).toBe(true);
    expect(await world.bulldog(copy)).toMatchObject({ code: 2, stderr: expect.stringContaining("Nothing was copied") });

    // Another company that names the same repository gets none of its objects.
    const stranger = team.clientAt(team.url, await team.newToken("operator", await team.newCompany()));
    const { spec } = await team.client.getIssue(issueId);
    expect(await stranger.json(`/objects?storeId=${spec.workspace.storeId}`)).toMatchObject({ commits: [] });
    const { id } = await stranger.createIssue({ spec, variables: {} });
    const wanted = { wants: [spec.workspace.base], holdings: { commits: [], shallow: [] } };
    await expect(stranger.json(`/issues/${id}/objects`, wanted)).rejects.toMatchObject({ code: "not_found" });

    const env = { BULLDOG_HOME: join(world.root, "another machine") };
    expect(await world.json(["retry", issueId, "Look again"], { env })).toMatchObject({ basis: "verified" });
    expect(await world.json(["merge", issueId], { env })).toMatchObject({ code: 0 });
    expect(world.read("add.js")).toBe(FIXED);
  });

  test("takes every table, all or nothing, and no live work", async () => {
    const desk = await Desk.open();
    await fillHistory(desk);
    await tokenFor(desk, "bob", "viewer", (await createCompany(desk.db, "other")).id);
    const team = await teamDatabase();
    const { rows } = await sql`SELECT file FROM pragma_database_list`.execute(desk.db);
    const copy = (company, alongside = async () => {}) => {
      const source = openSqlite(rows[0].file);
      return copyHistory(source, team.db, { company, alongside }).finally(() => source.close());
    };
    const empty = await dump(team.db);
    const live = await desk.view(await desk.issue());
    await expect(copy("default")).rejects.toThrow(`Work is running or queued: ${live.key}`);
    await desk.api("/webhooks", { url: (await startReceiver()).url });
    await desk.act(live.id, "cancel");
    await expect(copy("default", () => Promise.reject(new Error("No room")))).rejects.toThrow("No room");
    expect(await dump(team.db)).toEqual(empty);

    await team.db
      .insertInto("settings")
      .values({ company_id: team.companyId, key: "concurrency", value_json: "2" })
      .execute();
    await expect(copy("default")).rejects.toThrow(/a row of settings.*concurrency.*--company/);
    await team.db.deleteFrom("settings").execute();
    await copy("mine");
    const mine = (await findCompany(team.db, "mine")).id;
    const { companies: _, agents: __, runners: ___, webhook_effects, ...tables } = await dump(desk.db);
    const copied = await dump(team.db);
    // The local server still sends what it owes.
    expect([webhook_effects.length > 0, copied.webhook_effects]).toEqual([true, []]);
    const plain = (line) =>
      line
        .replace(/agent-[0-9a-f]{24}/g, "agent")
        .replace(`"company_id":"${desk.companyId}"`, `"company_id":"${mine}"`);
    for (const [name, lines] of Object.entries(tables))
      expect(copied[name].map(plain).sort(), name).toEqual(lines.map(plain).sort());

    // New issues of a saved agent still come under its limits.
    const saved = await findAgent(team.db, mine, "night");
    expect(await ensureAgent(team.db, mine, saved.agent)).toBe(saved.id);
    const { agent_id, lane_json } = await team.db.selectFrom("issues").selectAll().executeTakeFirst();
    expect([agent_id, JSON.parse(lane_json)[0].id]).toEqual(
      Array(2).fill(await ensureAgent(team.db, mine, sampleSpec().agent)),
    );
  });
});

test("a runner uses its own harness for an issue that has the path of the user's", async () => {
  const world = new World(null);
  writeFileSync(join(world.root, "codex"), "", { mode: 0o755 });
  vi.stubEnv("PATH", `${world.root}:${process.env.PATH}`);
  onTestFinished(() => vi.unstubAllEnvs());
  const spec = sampleSpec({ sandbox: "off", agent: { harness: "codex", command: ["/laptop/bin/codex", "-v"] } });
  const [home, link] = [new Home(world.home).create(), { ask: () => Promise.reject(new Error("No objects")) }];
  const away = new Away(home, link, { spec, head: spec.workspace.base, session: { identity: {} } });
  await expect(away.arrive(home, new AbortController().signal)).rejects.toThrow("No objects");
  expect(away.spec.agent.command).toEqual([join(world.root, "codex"), "-v"]);
});
