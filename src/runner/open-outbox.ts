import { existsSync, renameSync } from "node:fs";
import { log } from "../host/log.ts";
import { openSqlite } from "../host/sqlite.ts";
import { Outbox } from "./outbox.ts";

/** A file that is no database is set aside. The server then starts again the runs that it held. */
export function openOutbox(path: string): Outbox {
  try {
    return new Outbox(openSqlite(path));
  } catch (error) {
    if (!/^SQLITE_(CORRUPT|NOTADB)/.test((error as { code?: string }).code ?? "")) throw error;
    log(`The outbox is damaged, and is kept as ${path}.damaged`, error);
    for (const part of ["", "-wal", "-shm"])
      if (existsSync(path + part)) renameSync(path + part, `${path}.damaged${part}`);
    return new Outbox(openSqlite(path));
  }
}
