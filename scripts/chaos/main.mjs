// npm run chaos -- [--faults N] [--seed N] [--database-url URL] [--json]
import { Command, InvalidArgumentError } from "commander";
import pg from "pg";
import { chaos } from "./loop.mjs";

const MOVING_AGAIN_MS = 2000;

function whole(text) {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Expected a whole number.");
  return Number(text);
}

/** Gives `use` the URL of an empty schema, which is dropped afterwards. Nothing else in the database is touched. */
async function withSchema(url, use) {
  const schema = `bulldog_chaos_${Date.now()}`;
  const admin = new pg.Client(url);
  await admin.connect();
  await admin.query(`CREATE SCHEMA ${schema}`);
  const own = new URL(url);
  own.searchParams.set("options", `-c search_path=${schema}`);
  return use(own.href).finally(() => admin.query(`DROP SCHEMA ${schema} CASCADE`).finally(() => admin.end()));
}

const { faults, seed, databaseUrl, json } = new Command("npm run chaos --")
  .description("Runs scripted issues in a scratch home while killing processes and breaking the link.")
  .option("--faults <n>", "how many", whole, 1000)
  .option("--seed <n>", "decides the faults and their order", whole, 1)
  .option("--database-url <url>", "use a scratch schema on this PostgreSQL server, not SQLite")
  .option("--json", "print JSON")
  .parse()
  .opts();

const onFault = (done) => done % 100 === 0 && console.error(`${done} of ${faults} faults`);
const run = (url) => chaos({ faults, seed, databaseUrl: url, onFault });
const { kinds, logs, ...found } = await (databaseUrl ? withSchema(databaseUrl, run) : run());
const slowestMs = Math.max(0, ...Object.values(kinds).map((kind) => kind.slowestMs));
const report = { store: databaseUrl ? "postgres" : "sqlite", seed, faults, ...found, slowestMs };
if (json) console.log(JSON.stringify({ ...report, kinds }));
else {
  console.table(kinds);
  console.log(report);
}

const broken = found.eventsLost + found.eventsDoubled + found.effectsDoubled;
const isSound = broken + found.stuckIssues.length + found.leftoverProcesses.length === 0;
if (!isSound) console.error(logs);
if (slowestMs > MOVING_AGAIN_MS) console.error("Work took over 2 s to move again. Is the machine busy?");
process.exit(isSound && slowestMs <= MOVING_AGAIN_MS ? 0 : 1);
