import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { log } from "../host/log.ts";
import type { LinkCall } from "../protocol/link.ts";
import type { SqliteConnection } from "../protocol/sqlite.ts";

const SCHEMA = [
  "CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
  "CREATE TABLE IF NOT EXISTS calls (n INTEGER PRIMARY KEY AUTOINCREMENT, run_id TEXT NOT NULL, method TEXT NOT NULL, params TEXT NOT NULL)",
  "CREATE TABLE IF NOT EXISTS runs (id TEXT PRIMARY KEY, input TEXT NOT NULL, outcome TEXT, cancelled INTEGER NOT NULL DEFAULT 0, recoveries INTEGER NOT NULL DEFAULT 0)",
  "CREATE TABLE IF NOT EXISTS commands (id TEXT PRIMARY KEY, run_id TEXT NOT NULL, answered INTEGER NOT NULL)",
];

const DISK_RETRY_MS = 250;
/** Far more than a server could have unanswered, and so send again. */
const REMEMBERED_COMMANDS = 10_000;

export interface JournaledCall {
  n: number;
  /** The message for the link, ready to send. */
  frame: string;
  size: number;
}

export interface OpenRun {
  id: string;
  input: string;
  outcome: string | null;
  cancelled: number;
  /** How many runner processes have found it left open. */
  recoveries: number;
}

/** The runner's disk: the calls that the server has not acknowledged, and the runs that have not ended. */
export class Outbox {
  readonly runnerId: string;
  readonly #db: SqliteConnection;
  /** Acknowledged calls are deleted with the next write, which saves a sync. Sending one again is harmless. */
  #acknowledged = 0;
  #deleted = 0;
  #lastWrite: Promise<unknown> = Promise.resolve();

  constructor(db: SqliteConnection) {
    this.#db = db;
    this.#transaction(() => {
      for (const statement of SCHEMA) this.#run(statement);
      this.#run("INSERT OR IGNORE INTO settings VALUES ('runnerId', ?)", randomUUID());
      this.#run("UPDATE runs SET recoveries = recoveries + 1");
    });
    this.runnerId = this.#all<{ value: string }>("SELECT value FROM settings WHERE name = 'runnerId'")[0]?.value ?? "";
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

  /** Resolves once what `change` stores is on disk, all or none. Writes keep their order, and wait out a full disk. */
  write<T>(change: () => T): Promise<T> {
    const written = this.#lastWrite.then(async () => {
      for (; ; await sleep(DISK_RETRY_MS)) {
        try {
          return this.#transaction(change);
        } catch (error) {
          if (!/^SQLITE_(FULL|IOERR|BUSY|CANTOPEN)/.test((error as { code?: string }).code ?? "")) throw error;
          log("The outbox cannot be written, so runs wait", error);
        }
      }
    });
    this.#lastWrite = written.catch(() => {});
    return written;
  }

  #transaction<T>(write: () => T): T {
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

  append(runId: string, method: LinkCall["method"], params: unknown): JournaledCall {
    const json = JSON.stringify(params ?? null);
    const { lastInsertRowid } = this.#run(
      "INSERT INTO calls (run_id, method, params) VALUES (?, ?, ?)",
      runId,
      method,
      json,
    );
    return toCall({ n: Number(lastInsertRowid), run_id: runId, method, params: json });
  }

  /** A damaged call goes out empty, so that the server refuses it and takes those behind it. */
  callsAfter(n: number, limit: number): JournaledCall[] {
    const columns = "n, run_id, method, iif(json_valid(params), params, 'null') AS params";
    return this.#all<CallRow>(`SELECT ${columns} FROM calls WHERE n > ? ORDER BY n LIMIT ?`, n, limit).map(toCall);
  }

  callSizes(): { n: number; size: number }[] {
    return this.#all("SELECT n, length(params) AS size FROM calls ORDER BY n");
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
    this.#run("DELETE FROM commands WHERE rowid < (SELECT max(rowid) FROM commands) - ?", REMEMBERED_COMMANDS);
  }

  hasCommand(commandId: string): boolean {
    return this.#all("SELECT 1 FROM commands WHERE id = ?", commandId).length > 0;
  }

  markCommand(commandId: string, runId: string, state: "taken" | "answered"): void {
    this.#run("INSERT OR REPLACE INTO commands VALUES (?, ?, ?)", commandId, runId, Number(state === "answered"));
  }

  unansweredCommands(): { commandId: string; runId: string }[] {
    return this.#all("SELECT id AS commandId, run_id AS runId FROM commands WHERE NOT answered");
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
    size: params.length,
    frame: `{"type":"call","n":${n},"runId":${JSON.stringify(run_id)},"method":"${method}","params":${params}}`,
  };
}
