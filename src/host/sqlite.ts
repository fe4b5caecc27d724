// The only file that names the SQLite binding.
import { pathToFileURL } from "node:url";
import Database from "libsql";
import type { SqliteConnection, SqliteStatement } from "../protocol/sqlite.ts";

const MAX_CACHED_STATEMENTS = 512;

/** Opens a database whose commits are on disk before they return. */
export function openSqlite(path: string, { readOnly = false } = {}): SqliteConnection {
  // The binding ignores its own `readonly` option.
  const db = new Database(readOnly ? `${pathToFileURL(path)}?mode=ro` : path);
  db.exec("PRAGMA busy_timeout=5000; PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON");
  // On macOS a plain sync leaves the data in the drive's own cache.
  db.exec("PRAGMA fullfsync=ON");
  const cache = new Map<string, SqliteStatement>();
  return {
    prepare(sql) {
      let statement = cache.get(sql);
      if (!statement) {
        if (cache.size >= MAX_CACHED_STATEMENTS) cache.clear();
        const prepared = db.prepare(sql);
        statement = {
          reader: prepared.columns().length > 0,
          all: (parameters) => prepared.all(parameters),
          run: (parameters) => prepared.run(parameters),
          iterate: (parameters) => prepared.iterate(parameters),
        };
        cache.set(sql, statement);
      }
      return statement;
    },
    close: () => void db.close(),
  };
}

const heldLocks: unknown[] = [];

/** Takes a lock for the life of this process. The kernel frees it however the process ends. */
export function tryLock(path: string): boolean {
  const db = new Database(path);
  try {
    db.exec("PRAGMA journal_mode=OFF; BEGIN IMMEDIATE");
    heldLocks.push(db);
    return true;
  } catch (error) {
    db.close();
    if ((error as { code?: string }).code === "SQLITE_BUSY") return false;
    throw error;
  }
}
