import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { BulldogError } from "../protocol/errors.ts";
import { type DaemonRecord, EXIT_LOCKED, liveDaemon, startDaemon } from "./daemon.ts";
import type { Home } from "./home.ts";
import { isOlder } from "./install.ts";
import { describeLogLine } from "./log.ts";
import { endProcess, endTree } from "./processes.ts";
import { pickVariables } from "./variables.ts";

const START_DEADLINE_MS = 60_000;
const STOP_GRACE_MS = 30_000;

export interface LocalServer {
  url: string;
  token: string;
  /** True if this call had to start it. */
  started: boolean;
}

function startFailure(home: Home): BulldogError {
  const log = home.file("server.log");
  const lastLine = describeLogLine(readFileSync(log, "utf8").trim().split("\n").at(-1) ?? "");
  return new BulldogError("server_start_failed", `The server did not start: ${lastLine} (see ${log})`);
}

/** Racing starts are safe: the server takes a lock, and each loser exits and leaves its caller the winner. */
async function startServer(home: Home): Promise<DaemonRecord> {
  const telemetry = Object.keys(process.env).filter((name) => name.startsWith("OTEL_"));
  const settings = pickVariables(process.env, [
    ...telemetry,
    "NODE_EXTRA_CA_CERTS",
    "BULLDOG_DATABASE_URL",
    "BULLDOG_IDLE_SECONDS",
  ]);
  const deadline = Date.now() + START_DEADLINE_MS;
  let child = startDaemon(home, "server", settings);
  for (let polls = 1; Date.now() < deadline; polls++) {
    await sleep(5);
    const record = liveDaemon(home, "server");
    if (record) return record;
    if (child.exitCode === null && child.signalCode === null) continue;
    if (child.exitCode !== EXIT_LOCKED && child.signalCode !== "SIGKILL") break;
    // The holder of the lock may be on its way out, not up.
    if (polls % 100 === 0) child = startDaemon(home, "server", settings);
  }
  throw startFailure(home);
}

function reach(home: Home, { url = "" }: DaemonRecord, started = false): LocalServer {
  return { url, token: readFileSync(home.file("token"), "utf8").trim(), started };
}

export function findLocalServer(home: Home): LocalServer | undefined {
  const running = liveDaemon(home, "server");
  return running && reach(home, running);
}

/** Finds the local server, starting it if none is up and replacing one from an older version. */
export async function ensureLocalServer(home: Home): Promise<LocalServer> {
  let running = liveDaemon(home.create(), "server");
  if (running && isOlder(running.version)) {
    // To its runner and clients this is a crash, which they ride out. The new server then drains the old runner.
    await endProcess(running, 0);
    running = undefined;
  }
  return reach(home, running ?? (await startServer(home)), !running);
}

/** Stops the server and the runner. Runs under way save their work, and resume at the next start. */
export async function stopLocalServer(home: Home): Promise<boolean> {
  let stopped = false;
  for (const name of ["server", "runner"] as const) {
    const record = liveDaemon(home, name);
    if (record) await endProcess(record, STOP_GRACE_MS);
    stopped ||= record !== undefined;
  }
  // Whatever a runner that was killed has left.
  if (!liveDaemon(home, "runner")) await endTree(home.mark());
  return stopped;
}
