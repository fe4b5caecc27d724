import { type Dialect, Kysely, PostgresDialect, SqliteDialect } from "kysely";
import type { ClientBase } from "pg";
import { BulldogError, toFailure } from "../protocol/errors.ts";
import type { SqliteConnection } from "../protocol/sqlite.ts";
import { migrate } from "./schema/migrate.ts";
import type { Db, Tables } from "./tables.ts";

export type DatabaseSource = { sqlite: SqliteConnection } | { url: string };

/** Row locks and acknowledgements rest on PostgreSQL's own defaults, which a database or a role may have changed. */
const SESSION = `SELECT current_setting('server_encoding') AS encoding,
  set_config('default_transaction_isolation', 'read committed', false),
  CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', false) END`;

async function prepare(client: ClientBase): Promise<void> {
  const [{ encoding }] = (await client.query(SESSION)).rows;
  if (encoding === "UTF8" || encoding === "SQL_ASCII") return;
  const message = `The database's encoding is ${encoding}, which cannot hold all text. Create one with ENCODING 'UTF8'.`;
  throw new BulldogError("server_start_failed", message);
}

async function postgres(url: string): Promise<Dialect> {
  const { default: pg } = await import("pg");
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: url,
    types,
    connectionTimeoutMillis: 10_000,
    // Or a replica that froze would keep its row locks from all the others.
    idle_in_transaction_session_timeout: 60_000,
    onConnect: prepare,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  });
  // A connection that drops is replaced, and the query that was using it fails by itself.
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  return new PostgresDialect({ pool });
}

/** Opens and migrates either kind of database. Every query after this is the same for both. */
export async function openDatabase(source: DatabaseSource): Promise<Db> {
  const dialect = "url" in source ? await postgres(source.url) : new SqliteDialect({ database: source.sqlite });
  const db = new Kysely<Tables>({ dialect });
  await migrate(db, "url" in source ? "postgres" : "sqlite").catch(async (error) => {
    await db.destroy();
    throw error;
  });
  return db;
}

/** Opens the database that `--database-url` names. */
export async function openTeamDatabase(url: string): Promise<Db> {
  if (!/^postgres(ql)?:\/\//.test(url))
    throw new BulldogError("bad_usage", "A team server needs PostgreSQL. Give --database-url postgres://….");
  return openDatabase({ url }).catch((cause) => {
    if (cause instanceof BulldogError) throw cause;
    const why = toFailure(Object(cause).errors?.[0] ?? cause).message;
    throw new BulldogError("server_start_failed", `The database cannot be opened: ${why}. Check --database-url.`, {
      cause,
    });
  });
}
