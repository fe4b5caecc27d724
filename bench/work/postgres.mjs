// Sixteen agents flood at once, each with a live client, and the store is PostgreSQL with its default durability.

import { startPostgres } from "../../test/support/postgres.mjs";
import { prepareFlood } from "../flood.mjs";
import { median, withScratch } from "../support.mjs";

const RUNS = 16;
const EACH = 5000;

async function ingest(scratch) {
  await scratch.json("settings", "set", "concurrency", String(RUNS));
  const runs = [];
  while (runs.length < RUNS) runs.push(await prepareFlood(scratch, { flood: "tools", count: EACH }));
  const floods = await Promise.all(runs.map(({ flood }) => flood()));
  const began = Math.min(...floods.map(({ sent }) => sent[0]));
  return (1000 * RUNS * EACH) / (Math.max(...floods.map(({ arrived }) => arrived.at(-1))) - began);
}

export default async function () {
  const value = await median(3, async () => {
    const { url, remove } = await startPostgres();
    return withScratch(ingest, { BULLDOG_DATABASE_URL: url }).finally(remove);
  });
  return [{ id: "postgres", name: "PostgreSQL, 16 runs at once, agents to live clients", value, unit: "events/s" }];
}
