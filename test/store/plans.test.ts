import { expect, test } from "vitest";
import { openSqlite } from "../../src/host/sqlite.ts";
import { openDatabase } from "../../src/store/database.ts";
import { loadRunners } from "../../src/store/fleet/runners.ts";
import { livePaths } from "../../src/store/issues/live-paths.ts";
import { pendingCommands } from "../../src/store/runs/commands.ts";
import { countWork, unfinishedRuns } from "../../src/store/runs/runs.ts";
import { openedRun } from "../support/databases.ts";

/** The indexes that hold only work that is under way. */
const PARTIAL = /_releases|_pending|_open|_one_/;

test("what the server asks again and again does not read through past runs", async () => {
  const sqlite = openSqlite(":memory:");
  const steps = [];
  const prepare = (sql) => {
    const statement = sqlite.prepare(sql);
    const all = (parameters) => {
      if (sql.startsWith("select")) steps.push(...sqlite.prepare(`EXPLAIN QUERY PLAN ${sql}`).all(parameters));
      return statement.all(parameters);
    };
    return { ...statement, all };
  };
  const db = await openDatabase({ sqlite: { ...sqlite, prepare } });
  await openedRun(db);
  await pendingCommands(db, ["runner"]);
  await unfinishedRuns(db);
  await livePaths(db, "company_id", "company");
  for (const company of [undefined, "company"]) await Promise.all([countWork(db, company), loadRunners(db, company)]);
  await db.destroy();

  const walks = steps.map(({ detail }) => detail).filter((detail) => /^SCAN|\(company_id=\?\)/.test(detail));
  expect(walks.length).toBeGreaterThan(0);
  expect(
    walks.filter(
      (detail) =>
        !PARTIAL.test(detail) &&
        !/SCAN (schema_version|runners|companies)|settings|saved_agents|parked_accounts/.test(detail),
    ),
  ).toEqual([]);
});
