import { join } from "node:path";
import Database from "libsql";

const SHARED = ["company_id", "agent_id", "runner_id", "webhook_id", "source_instance_id"];
/** The copies are spread over less than the default retention, so that no sweep starts by itself. */
const SPREAD_SECONDS = 25 * 86_400;

function copyOf(table, column, times) {
  if (table === "issues" && column === "title") return "title || ' number ' || n";
  if (table === "issues" && column === "key") return "key || n";
  if (/(^|_)id$|^idempotency_key$/.test(column) && !SHARED.includes(column)) return `n || '-' || ${column}`;
  const earlier = `(-n * ${SPREAD_SECONDS} / ${times}) || ' seconds'`;
  return column.endsWith("_at") ? `strftime('%Y-%m-%dT%H:%M:%fZ', ${column}, ${earlier})` : column;
}

/**
 * Has a stopped server's store hold each of its issues so many `times`, with its runs, decisions, usage and all else
 * but its events. That takes seconds, where the API would take an hour.
 */
export function multiply(home, times) {
  const db = new Database(join(home, "bulldog.db"));
  const names = (query) => db.prepare(query).pluck().all();
  db.exec("PRAGMA foreign_keys=OFF; BEGIN");
  for (const table of names("SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'run_events'")) {
    const columns = names(`SELECT name FROM pragma_table_info('${table}')`);
    if (table !== "issues" && !columns.includes("issue_id") && !columns.includes("run_id")) continue;
    db.exec(`WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ${times - 1})
      INSERT INTO ${table} SELECT ${columns.map((column) => copyOf(table, column, times))} FROM copies, ${table}`);
  }
  db.exec("COMMIT");
  db.close();
}
