import { sql } from "kysely";
import { BulldogError } from "../../protocol/errors.ts";
import type { Db } from "../tables.ts";
import * as initial from "./migrations/001-initial.ts";

export type Engine = "sqlite" | "postgres";

/** Append only: a migration that has been released never changes. Each statement of a script ends its line with `;`. */
const MIGRATIONS: { script: string; immutable?: string[] }[] = [initial];

function forbidUpdates(engine: Engine, table: string): string[] {
  const trigger = `CREATE TRIGGER ${table}_immutable BEFORE UPDATE ON ${table} FOR EACH ROW`;
  if (engine === "sqlite") return [`${trigger} BEGIN SELECT RAISE(ABORT, 'this record is immutable'); END`];
  return [
    "CREATE OR REPLACE FUNCTION refuse_update() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'this record is immutable'; END $$",
    `${trigger} EXECUTE FUNCTION refuse_update()`,
  ];
}

/** Refuses a database that has had a migration which this build does not know. */
export async function appliedMigrations(db: Db): Promise<number> {
  const { length } = await db.selectFrom("schema_version").select("version").execute();
  if (length <= MIGRATIONS.length) return length;
  throw new BulldogError(
    "database_too_new",
    "A newer Bulldog has upgraded this database. Upgrade this one to open it.",
  );
}

/** Brings a database up to date in one transaction. Servers that start together take turns. */
export async function migrate(db: Db, engine: Engine): Promise<void> {
  await db.transaction().execute(async (tx) => {
    if (engine === "postgres") await sql`SELECT pg_advisory_xact_lock(hashtext('bulldog.migrate'))`.execute(tx);
    await sql`CREATE TABLE IF NOT EXISTS schema_version (version integer PRIMARY KEY)`.execute(tx);
    const applied = await appliedMigrations(tx);
    for (const [at, { script, immutable = [] }] of MIGRATIONS.slice(applied).entries()) {
      const statements = script.trim().split(";\n");
      for (const statement of [...statements, ...immutable.flatMap((table) => forbidUpdates(engine, table))]) {
        await sql.raw(statement).execute(tx);
      }
      await tx
        .insertInto("schema_version")
        .values({ version: applied + at + 1 })
        .execute();
    }
  });
}
