// Apart from daemon.ts, so that the CLI does not load the SQLite binding.
import { type DaemonName, EXIT_LOCKED } from "./daemon.ts";
import type { Home } from "./home.ts";
import { log, rotateLog } from "./log.ts";
import { tryLock } from "./sqlite.ts";

/** Takes the daemon's lock or exits. From here on, a fault in one piece of work does not end the others. */
export function becomeDaemon(home: Home, name: DaemonName): void {
  if (!tryLock(home.file(`${name}.lock`))) process.exit(EXIT_LOCKED);
  rotateLog(home.file(`${name}.log`));
  process.on("unhandledRejection", (error) => log("A task failed", error));
  process.on("uncaughtException", (error) => {
    log(`The ${name} failed`, error.stack ?? error);
    process.exit(1);
  });
}

/** The CLI shows this last line of the log to whoever was waiting. */
export function exitOnFailure(error: unknown): never {
  log("Start-up failed", error);
  process.exit(1);
}
