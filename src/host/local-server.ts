import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { BulldogError } from "../protocol/errors.ts";
import { type DaemonRecord, EXIT_LOCKED, liveDaemon, startDaemon } from "./daemon.ts";
import type { Home } from "./home.ts";
import { VERSION } from "./install.ts";
import { endProcess } from "./processes.ts";
import { pickVariables } from "./variables.ts";

const START_DEADLINE_MS = 60_000;
const STOP_GRACE_MS = 30_000;

export interface LocalServer {
  url: string;
  token: string;
  /** True if this call had to start it. */
  started: boolean;
}

const isOlder = (record: DaemonRecord): boolean => record.version.localeCompare(VERSION, "en", { numeric: true }) < 0;

function startFailure(home: Home): BulldogError {
  const log = home.file("server.log");
  const lastLine = readFileSync(log, "utf8").trim().split("\n").at(-1);
  return new BulldogError("server_start_failed", `The server did not start: ${lastLine} (see ${log})`);
}

/** Racing starts are safe: the server takes a lock, and each loser exits and leaves its caller the winner. */
async function startServer(home: Home): Promise<DaemonRecord> {
  const settings = pickVariables(process.env, ["BULLDOG_DATABASE_URL", "BULLDOG_IDLE_SECONDS"]);
  const deadline = Date.now() + START_DEADLINE_MS;
  let child = startDaemon(home.create(), "server", settings);
  for (let polls = 1; Date.now() < deadline; polls++) {
    await sleep(5);
    const record = liveDaemon(home, "server");
    if (record) return record;
    if (child.exitCode === null && child.signalCode === null) continue;
    if (child.exitCode !== EXIT_LOCKED) break;
    // The holder of the lock may be on its way out, not up.
    if (polls % 200 === 0) child = startDaemon(home, "server", settings);
  }
  throw startFailure(home);
}

/** Finds the local server, starting it if none is up and replacing one from an older version. */
export async function ensureLocalServer(home: Home): Promise<LocalServer> {
  let running = liveDaemon(home, "server");
  if (running && isOlder(running)) {
    await stopLocalServer(home);
    running = undefined;
  }
  const { url = "" } = running ?? (await startServer(home));
  return { url, token: readFileSync(home.file("token"), "utf8").trim(), started: !running };
}

/** Stops the server and the runner. Runs under way save their work, and resume at the next start. */
export async function stopLocalServer(home: Home): Promise<boolean> {
  let stopped = false;
  for (const name of ["server", "runner"] as const) {
    const record = liveDaemon(home, name);
    if (record) await endProcess(record, STOP_GRACE_MS);
    stopped ||= record !== undefined;
  }
  return stopped;
}
