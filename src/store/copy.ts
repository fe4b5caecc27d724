// Copies a SQLite history into PostgreSQL. The tables and their order come from the source's own schema.
import { sql } from "kysely";
import { BulldogError } from "../protocol/errors.ts";
import type { SqliteConnection } from "../protocol/sqlite.ts";
import { nameSome } from "../protocol/text.ts";
import { ensureAgent } from "./company/agents.ts";
import { ensureCompany } from "./company/companies.ts";
import { revokeLease } from "./fleet/runners.ts";
import type { Db, Row } from "./tables.ts";

const BATCH_CHARACTERS = 2_000_000;

/** These describe one installation, its machines and what it has yet to send, and would be wrong in another. */
const NOT_HISTORY = ["schema_version", "claims", "tickets", "browser_sessions", "environments", "webhook_effects"];

const LIVE_WORK = `SELECT key FROM issues WHERE checkout_run_id IS NOT NULL
  OR id IN (SELECT issue_id FROM wakes WHERE state = 'queued' UNION SELECT issue_id FROM runs WHERE status = 'running')`;

const column = <T = string>(source: SqliteConnection, query: string, ...parameters: string[]): T[] =>
  source
    .prepare(query)
    .all(parameters)
    .map((row) => Object.values(row as object)[0]);

/** Each table comes after those that it refers to. */
function tablesOf(source: SqliteConnection): string[] {
  const [seen, ordered] = [new Set([...NOT_HISTORY, "companies", "agents"]), [] as string[]];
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
    ids.set(company.id, await ensureCompany(tx, renamed));
  }
  return ids;
}

/** An agent's id comes from its company's and its spec, so the target may have it already, or know it by another. */
async function copyAgents(source: SqliteConnection, tx: Db, ids: Map<string, string>): Promise<void> {
  for (const { id, company_id, spec_json } of source.prepare("SELECT * FROM agents").all([]) as Row<"agents">[])
    ids.set(id, await ensureAgent(tx, ids.get(company_id) as string, JSON.parse(spec_json)));
}

/** A column that a table lacks stays undefined, and so is left out. */
function translate(row: Partial<Row<"issues">>, ids: Map<string, string>): string {
  const moved = (id = ""): string | undefined => ids.get(id);
  const lane_json = row.lane_json?.replace(/agent-[0-9a-f]{24}/g, (id) => moved(id) ?? id);
  return JSON.stringify({ ...row, company_id: moved(row.company_id), agent_id: moved(row.agent_id), lane_json });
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
    const json = translate(row as object, ids);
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

/** An issue that was copied, with its company in the target and the commits of its work. */
export interface CopiedWork {
  key: string;
  companyId: string;
  storeId: string;
  base: string;
  head: string | null;
}

const WORK = `SELECT key, company_id AS companyId, head_commit AS head,
  spec_json ->> '$.workspace.storeId' AS storeId, spec_json ->> '$.workspace.base' AS base FROM issues`;

export interface CopyOptions {
  /** The company that takes the history of the source's default one. */
  company: string;
  /** Runs last, inside the transaction, for what the source keeps outside its database. */
  alongside(tx: Db, work: CopiedWork[]): Promise<void>;
}

/** Reads one state of the source, and writes all of it or none. Resolves with the number of rows of each table. */
export async function copyHistory(
  source: SqliteConnection,
  target: Db,
  { company, alongside }: CopyOptions,
): Promise<Record<string, number>> {
  source.prepare("BEGIN").run([]);
  await requireCopyable(source, target);
  const copy = async (tx: Db): Promise<Record<string, number>> => {
    // Git may pack a large repository for minutes.
    await sql`SET LOCAL idle_in_transaction_session_timeout = 0`.execute(tx);
    const ids = await copyCompanies(source, tx, company);
    await copyAgents(source, tx, ids);
    const rows: Record<string, number> = {};
    for (const table of tablesOf(source)) rows[table] = await copyTable(source, tx, table, ids);
    // The local runner's rows are history too, but its lease must not admit it to the team.
    for (const id of column(source, "SELECT id FROM runners")) await revokeLease(tx, id);
    const work = source.prepare(WORK).all([]) as CopiedWork[];
    await alongside(
      tx,
      work.map((each) => ({ ...each, companyId: ids.get(each.companyId) as string })),
    );
    return rows;
  };
  return target.transaction().execute(copy).catch(explainClash);
}
