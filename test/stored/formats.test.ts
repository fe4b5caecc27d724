// A database of each format version, made by the product, and what its API answered. A released pair never changes.
// BULLDOG_TEST_STORE=N makes the pair for a new version.
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Database from "libsql";
import { expect, it, onTestFinished } from "vitest";
import { openSqlite } from "../../src/host/sqlite.ts";
import { openDatabase } from "../../src/store/database.ts";
import { scriptedAgentCommand } from "../../src/testing/script.ts";
import { BROKEN, CHECK, FINISH, FIX, jsonLines, World, writeFiles } from "../support/world.ts";

const HERE = import.meta.dirname;
const NEW_VERSION = process.env.BULLDOG_TEST_STORE;
const VERSIONS = readdirSync(HERE).flatMap((name) => /^v\d+(?=\.db$)/.exec(name) ?? []);
const OF_ISSUE = ["", "/notes", "/requests", "/activity", "/status-decisions", "/completion-contracts"];

const withoutClock = (key, value) => (key === "asOf" ? undefined : value);

async function answersOf(world, paths) {
  const { url, token } = await world.server();
  const ask = async (path) => {
    const response = await fetch(`${url}/api${path}`, { headers: { authorization: `Bearer ${token}` } });
    return { path, status: response.status, answer: JSON.parse(await response.text(), withoutClock) };
  };
  return Promise.all(paths.map(ask));
}

function query(file, sql) {
  const db = new Database(file);
  const rows = db.prepare(sql).all();
  db.close();
  return rows;
}

const SHAPE = [
  "SELECT type, name, tbl_name, iif(type = 'table', '', sql) AS sql FROM sqlite_schema ORDER BY 1, 2",
  ...["table_info", "foreign_key_list", "index_list"].map(
    (pragma) => `SELECT t.name AS owner, p.* FROM sqlite_schema t, pragma_${pragma}(t.name) p ORDER BY 1`,
  ),
  "SELECT t.name AS owner, p.* FROM sqlite_schema t, pragma_index_info(t.name) p ORDER BY 1",
];

it.skipIf(NEW_VERSION).each(VERSIONS)("gives a new database the schema that one of format %s has", async (version) => {
  const folder = mkdtempSync(join(tmpdir(), "bulldog-format-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const shapeOf = async (name) => {
    await (await openDatabase({ sqlite: openSqlite(join(folder, name)) })).destroy();
    // An index's `seq` is only the order in which it was made.
    return SHAPE.map((sql) => new Set(query(join(folder, name), sql).map(({ seq: _, ...row }) => JSON.stringify(row))));
  };
  copyFileSync(join(HERE, `${version}.db`), join(folder, "old.db"));
  expect(await shapeOf("new.db")).toEqual(await shapeOf("old.db"));
});

it.runIf(NEW_VERSION)("stores a history", async () => {
  const world = new World();
  // The agent goes by a name on PATH, so that the history holds no path to this checkout.
  const [node, agent] = scriptedAgentCommand("");
  writeFiles(world.root, { "bin/agent.sh": `#!/bin/sh\nexec "${node}" "${agent}" "$@"\n` });
  const run = (task, turns, ...flags) => {
    const script = join(world.root, `${task.length}.json`);
    writeFileSync(script, JSON.stringify({ turns }));
    const command = ["--agent", "acp", "--command", `${world.root}/bin/agent.sh ${script}`, "--sandbox", "off"];
    return world.json(["run", task, ...command, ...flags]);
  };
  const note = { tool: "write_document", input: { key: "plan", title: "Plan", body: "Grüße, 世界 \u0000" } };
  const question = { interactionKind: "confirmation", title: "Go on?", prompt: "May I?" };
  const used = { usage: { inputTokens: 120, outputTokens: 30 } };
  await world.json(["settings", "set", "retention", "100000"]);
  await world.json(["token", "create", "reader", "--scope", "viewer"]);
  const repaired = [
    [{ say: "Trying." }, { write: { "add.js": `${BROKEN}\n` } }, used, FINISH],
    [note, ...FIX],
  ];
  expect(await run("Make add add", repaired, ...CHECK)).toMatchObject({ basis: "verified", attempts: 2 });
  const asking = await run("Ask, then fix it", [[{ tool: "request_human_input", input: question }], FIX], "--review");
  await world.json(["answer", asking.key, "yes"]);
  expect(await world.json(["wait", asking.key])).toMatchObject({ issueStatusAfter: "in_review" });
  await world.json(["cancel", (await run("Give up", [[FINISH]], ...CHECK, "--attempts", "1")).key]);

  const [{ answer: issues }, { answer: runs }] = await answersOf(world, ["/issues", "/heartbeat-runs"]);
  const paths = [
    ...["/issues", "/settings", "/tokens"],
    ...issues.flatMap(({ id }) => OF_ISSUE.map((part) => `/issues/${id}${part}`)),
    ...runs.flatMap(({ id }) => ["", "/events"].map((part) => `/heartbeat-runs/${id}${part}`)),
    `/issues/${issues.at(-1).id}/document?key=plan`,
  ];
  const answers = await answersOf(world, paths);
  expect(answers.filter(({ status }) => status !== 200)).toEqual([]);
  writeFileSync(join(HERE, `v${NEW_VERSION}.jsonl`), answers.map((each) => `${JSON.stringify(each)}\n`).join(""));
  await world.bulldog(["stop"]);
  const stored = join(HERE, `v${NEW_VERSION}.db`);
  rmSync(stored, { force: true });
  query(join(world.home, "bulldog.db"), `VACUUM INTO '${stored}'`);
});

it.skipIf(NEW_VERSION).each(VERSIONS)("opens a database of format %s whole, and goes on in it", async (version) => {
  const world = new World();
  const file = join(world.home, "bulldog.db");
  mkdirSync(world.home);
  copyFileSync(join(HERE, `${version}.db`), file);
  const recorded = jsonLines(readFileSync(join(HERE, `${version}.jsonl`), "utf8"));
  const paths = recorded.map(({ path }) => path);
  expect(await answersOf(world, paths)).toMatchObject(recorded);

  const inReview = recorded[0].answer.find(({ status }) => status === "in_review");
  expect(await world.json(["approve", inReview.key])).toMatchObject({ code: 0, basis: "reviewed" });
  expect(await world.run([FIX])).toMatchObject({ code: 0, basis: "verified" });
  await world.bulldog(["stop"]);
  expect(query(file, "PRAGMA foreign_key_check")).toEqual([]);
});
