// What the store needs of each database, whatever its owner has made the default.
import { sql } from "kysely";
import { expect, it, onTestFinished } from "vitest";
import { openDatabase, openTeamDatabase } from "../../src/store/database.ts";
import { emptyDatabase, emptyPostgres } from "../support/databases.ts";
import { POSTGRES } from "../support/suites.ts";

it("asks SQLite for a sync that reaches the medium", async () => {
  const db = await (await emptyDatabase("sqlite"))();
  expect((await sql`PRAGMA fullfsync`.execute(db)).rows).toEqual([{ fullfsync: 1 }]);
});

it.runIf(POSTGRES)("keeps commits synchronous and reads committed on PostgreSQL", async () => {
  const loosened = encodeURIComponent(" -c synchronous_commit=off -c default_transaction_isolation=serializable");
  const db = await openDatabase({ url: (await emptyPostgres()) + loosened });
  onTestFinished(() => db.destroy());
  const query = sql`SELECT current_setting('synchronous_commit') AS sync, current_setting('transaction_isolation') AS level`;
  expect((await query.execute(db)).rows).toEqual([{ sync: "on", level: "read committed" }]);
});

it.runIf(POSTGRES)("refuses a PostgreSQL database that cannot hold all text", async () => {
  const db = await (await emptyDatabase("postgres"))();
  const name = `latin_${crypto.randomUUID().slice(0, 8)}`;
  await sql.raw(`CREATE DATABASE ${name} TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'`).execute(db);
  await expect(openTeamDatabase(new URL(name, POSTGRES).href)).rejects.toThrow("encoding is LATIN1");
});
