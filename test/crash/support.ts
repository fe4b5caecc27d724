import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, onTestFinished } from "vitest";
import { daemon, isDaemon, kill, processesNaming } from "../../scripts/chaos/processes.mjs";
import { BulldogClient } from "../../src/client/client.ts";
import { CHECK } from "../support/world.ts";

export { daemon, harnessesUnder, kill } from "../../scripts/chaos/processes.mjs";

export const ofType = (events, type) => events.filter(({ eventType }) => eventType === type);

/** What still runs for a world, besides its server, its runner and its CLI commands. */
export const leftovers = (world) =>
  processesNaming(world.root).filter((each) => !isDaemon(each) && !each.command.includes(world.cli));

/** Steps that say so and then wait, until `release` is called with the same name. */
export const pause = (name) => [{ write: { [`${name}.reached`]: "" } }, { waitFor: `${name}.go` }];

/** A detached issue, with ways to steer its scripted agent. */
export async function detach(world, script, flags = CHECK) {
  const { issueId, key } = await world.run(script, [...flags, "--detach"]);
  const read = (name) => readFileSync(world.checkout(issueId, name), "utf8");
  const token = readFileSync(join(world.home, "token"), "utf8").trim();
  const client = () => new BulldogClient({ url: daemon(world.home, "server").url, token });
  return {
    issueId,
    key,
    client,
    view: () => client().getIssue(issueId),
    reached: (name) => expect.poll(() => read(`${name}.reached`)).toBe(""),
    release: (name) => writeFileSync(world.checkout(issueId, `${name}.go`), ""),
    wait: () => world.json(["wait", key]),
  };
}

/** Sends SIGKILL to the server or the runner, and resolves with its pid once it is gone. */
export async function crash(world, name) {
  const { pid } = daemon(world.home, name);
  expect(kill(pid)).toBe(true);
  await expect.poll(() => processesNaming(world.root).some((each) => each.pid === pid)).toBe(false);
  return pid;
}

/** A connection of the test's own to the store or the outbox. */
export function openFile(world, name) {
  const db = new Database(join(world.home, name));
  db.exec("PRAGMA busy_timeout=20000");
  onTestFinished(() => void db.close());
  return db;
}

export const floodNumbers = (events) =>
  events.flatMap(({ itemId }) => /^flood-(\d+)$/.exec(itemId)?.[1] ?? []).map(Number);
export const upTo = (count) => Array.from({ length: count }, (_, n) => n);
