import { randomUUID } from "node:crypto";
import type { LinkCall } from "../protocol/link.ts";
import type { SqliteConnection } from "../protocol/sqlite.ts";

const SCHEMA = [
  "CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
  "CREATE TABLE IF NOT EXISTS calls (n INTEGER PRIMARY KEY AUTOINCREMENT, run_id TEXT NOT NULL, method TEXT NOT NULL, params TEXT NOT NULL)",
  "CREATE TABLE IF NOT EXISTS runs (id TEXT PRIMARY KEY, input TEXT NOT NULL, outcome TEXT, cancelled INTEGER NOT NULL DEFAULT 0)",
];

export interface JournaledCall {
  n: number;
  /** The message for the link, ready to send. */
  frame: string;
}

export interface OpenRun {
  id: string;
  input: string;
  outcome: string | null;
  cancelled: number;
}

/** The runner's disk: the calls that the server has not acknowledged, and the runs that have not ended. */
export class Outbox {
  readonly runnerId: string;
  readonly #db: SqliteConnection;
  /** Acknowledged calls are deleted with the next write, which saves a sync. Sending one again is harmless. */
  #acknowledged = 0;
  #deleted = 0;

  constructor(db: SqliteConnection) {
    this.#db = db;
    this.transaction(() => {
      for (const statement of SCHEMA) this.#run(statement);
      this.#run("INSERT OR IGNORE INTO settings VALUES ('runnerId', ?)", randomUUID());
    });
    this.runnerId = this.setting("runnerId") ?? "";
  }

  #run(
    sql: string,
    ...parameters: (string | number)[]
  ): { changes: number | bigint; lastInsertRowid: number | bigint } {
    return this.#db.prepare(sql).run(parameters);
  }

  #all<T>(sql: string, ...parameters: (string | number)[]): T[] {
    return this.#db.prepare(sql).all(parameters) as T[];
  }

  /** What `write` stores is on disk, all or none, when this returns. */
  transaction<T>(write: () => T): T {
    this.#run("BEGIN IMMEDIATE");
    try {
      if (this.#deleted < this.#acknowledged) this.#run("DELETE FROM calls WHERE n <= ?", this.#acknowledged);
      const value = write();
      this.#run("COMMIT");
      this.#deleted = this.#acknowledged;
      return value;
    } catch (error) {
      try {
        this.#run("ROLLBACK");
      } catch {
        // SQLite rolls back by itself after some errors, a full disk among them.
      }
      throw error;
    }
  }

  setting(name: "runnerId" | "lease"): string | undefined {
    return this.#all<{ value: string }>("SELECT value FROM settings WHERE name = ?", name)[0]?.value;
  }

  saveLease(lease: string): void {
    this.#run("INSERT OR REPLACE INTO settings VALUES ('lease', ?)", lease);
  }

  append(runId: string, method: LinkCall["method"], params: unknown): JournaledCall {
    const json = JSON.stringify(params);
    const { lastInsertRowid } = this.#run(
      "INSERT INTO calls (run_id, method, params) VALUES (?, ?, ?)",
      runId,
      method,
      json,
    );
    return toCall({ n: Number(lastInsertRowid), run_id: runId, method, params: json });
  }

  callsAfter(n: number, limit: number): JournaledCall[] {
    return this.#all<CallRow>("SELECT * FROM calls WHERE n > ? ORDER BY n LIMIT ?", n, limit).map(toCall);
  }

  acknowledge(through: number): void {
    this.#acknowledged = Math.max(this.#acknowledged, through);
  }

  get acknowledged(): number {
    return this.#acknowledged;
  }

  /** The runs that are open here, or whose last calls the server has yet to acknowledge. */
  knownRunIds(): string[] {
    const sql = "SELECT id FROM runs UNION SELECT run_id FROM calls WHERE n > ?";
    return this.#all<{ id: string }>(sql, this.#acknowledged).map(({ id }) => id);
  }

  openRuns(): OpenRun[] {
    return this.#all("SELECT * FROM runs");
  }

  addRun(runId: string, input: unknown): void {
    this.#run("INSERT INTO runs (id, input) VALUES (?, ?)", runId, JSON.stringify(input));
  }

  checkpointRun(runId: string, outcome: unknown): void {
    this.#run("UPDATE runs SET outcome = ? WHERE id = ?", JSON.stringify(outcome), runId);
  }

  cancelRun(runId: string): void {
    this.#run("UPDATE runs SET cancelled = 1 WHERE id = ?", runId);
  }

  removeRun(runId: string): void {
    this.#run("DELETE FROM runs WHERE id = ?", runId);
  }
}

interface CallRow {
  n: number;
  run_id: string;
  method: string;
  params: string;
}

function toCall({ n, run_id, method, params }: CallRow): JournaledCall {
  return {
    n,
    frame: `{"type":"call","n":${n},"runId":${JSON.stringify(run_id)},"method":"${method}","params":${params}}`,
  };
}
