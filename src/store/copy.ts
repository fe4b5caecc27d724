// Copies a SQLite history into PostgreSQL. The tables and their order come from the source's own schema.
import { sql } from "kysely";
import { BulldogError } from "../protocol/errors.ts";
import type { SqliteConnection } from "../protocol/sqlite.ts";
import { nameSome } from "../protocol/text.ts";
import { revokeLease } from "./runners.ts";
import type { Db, Row } from "./tables.ts";
import { findCompany } from "./tokens.ts";

const BATCH_CHARACTERS = 2_000_000;

/** These describe one installation's processes, and would be wrong in another. */
const NOT_HISTORY = ["schema_version", "claims", "tickets", "browser_sessions"];

const LIVE_WORK = `SELECT key FROM issues WHERE checkout_run_id IS NOT NULL
  OR id IN (SELECT issue_id FROM wakes WHERE state = 'queued' UNION SELECT issue_id FROM runs WHERE status = 'running')`;

const column = <T = string>(source: SqliteConnection, query: string, ...parameters: string[]): T[] =>
  source
    .prepare(query)
    .all(parameters)
    .map((row) => Object.values(row as object)[0]);

/** Each table comes after those that it refers to. */
function tablesOf(source: SqliteConnection): string[] {
  const [seen, ordered] = [new Set([...NOT_HISTORY, "companies"]), [] as string[]];
  const visit = (table: string): void => {
    if (seen.has(table)) return;
    seen.add(table);
    column(source, 'SELECT "table" FROM pragma_foreign_key_list(?)', table).forEach(visit);
    ordered.push(table);
  };
  column(source, "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%'").forEach(visit);
  return ordered;
}

async function requireCopyable(source: SqliteConnection, target: Db): Promise<void> {
  const versions = await target.selectFrom("schema_version").select("version").execute();
  if (column(source, "SELECT version FROM schema_version").length !== versions.length) {
    const message =
      "Another version of Bulldog last opened the local history. Run `bulldog ls` with the newer one first.";
    throw new BulldogError("version_mismatch", message);
  }
  const live = column(source, LIVE_WORK);
  if (live.length === 0) return;
  throw new BulldogError("wrong_state", `Work is running or queued: ${nameSome(live, 10)}. Let it end, or cancel it.`);
}

/** Maps each of the source's companies to the target's of that name, which is made, with its id, if there is none. */
async function copyCompanies(source: SqliteConnection, tx: Db, defaultAs: string): Promise<Map<string, string>> {
  const ids = new Map<string, string>();
  for (const company of source.prepare("SELECT * FROM companies").all([]) as Row<"companies">[]) {
    const name = company.name === "default" ? defaultAs : company.name;
    const renamed = name === company.name ? company : { ...company, name, id: crypto.randomUUID() };
    await tx
      .insertInto("companies")
      .values(renamed)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    ids.set(company.id, (await findCompany(tx, name)).id);
  }
  return ids;
}

/** Rows go in the order in which they were made, so one that refers to another of its table follows it. */
async function copyTable(source: SqliteConnection, tx: Db, table: string, ids: Map<string, string>): Promise<number> {
  let [batch, characters, copied] = [[] as string[], 0, 0];
  const send = async (): Promise<void> => {
    const rows = sql`json_populate_recordset(NULL::${sql.id(table)}, ${`[${batch.join(",")}]`})`;
    await sql`INSERT INTO ${sql.id(table)} SELECT * FROM ${rows}`.execute(tx);
    [batch, characters, copied] = [[], 0, copied + batch.length];
  };
  for (const row of source.prepare(`SELECT * FROM "${table}" ORDER BY rowid`).iterate([])) {
    const json = JSON.stringify({ ...(row as object), company_id: ids.get((row as Row<"issues">).company_id) });
    batch.push(json);
    characters += json.length;
    if (characters >= BATCH_CHARACTERS) await send();
  }
  await send();
  return copied;
}

function explainClash(cause: { code?: string; table?: string; detail?: string }): never {
  if (cause.code !== "23505") throw cause;
  const message = `Nothing was copied, because the database already has a row of ${cause.table}: ${cause.detail} A history can be copied only once. For a name or setting that both use, choose another --company.`;
  throw new BulldogError("wrong_state", message, { cause });
}

export interface CopyOptions {
  /** The company that takes the history of the source's default one. */
  company: string;
  /** Runs last, inside the transaction, for what the source keeps outside its database. */
  alongside(tx: Db, issueIds: string[]): Promise<void>;
}

/** Reads one state of the source, and writes all of it or none. Resolves with the number of rows of each table. */
export async function copyHistory(
  source: SqliteConnection,
  target: Db,
  { company, alongside }: CopyOptions,
): Promise<Record<string, number>> {
  for (const statement of ["PRAGMA query_only=ON", "BEGIN"]) source.prepare(statement).run([]);
  await requireCopyable(source, target);
  const copy = async (tx: Db): Promise<Record<string, number>> => {
    const ids = await copyCompanies(source, tx, company);
    const rows: Record<string, number> = { companies: ids.size };
    for (const table of tablesOf(source)) rows[table] = await copyTable(source, tx, table, ids);
    // The local runner's rows are history too, but its lease must not admit it to the team.
    for (const id of column(source, "SELECT id FROM runners")) await revokeLease(tx, id);
    await alongside(tx, column(source, "SELECT id FROM issues"));
    return rows;
  };
  return target.transaction().execute(copy).catch(explainClash);
}
