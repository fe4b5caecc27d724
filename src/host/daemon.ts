import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { type Home, readState, writePrivate } from "./home.ts";
import { programPath, VERSION } from "./install.ts";
import { log } from "./log.ts";
import { identify, isAlive, type ProcessId } from "./processes.ts";
import { pickVariables } from "./variables.ts";

export type DaemonName = "server" | "runner";

/** What a background process writes about itself once it is up. The server's record has its `url`. */
export interface DaemonRecord extends ProcessId {
  version: string;
  url?: string;
}

/** The exit code of a server or runner that found another one holding its lock. */
export const EXIT_LOCKED = 75;

/** Starts a background process that outlives this one, with a cleared environment and its output in a log. */
export function startDaemon(home: Home, name: DaemonName, env: Record<string, string>): ChildProcess {
  const output = openSync(home.file(`${name}.log`), "a", 0o600);
  const child = spawn(process.execPath, [programPath(name)], {
    cwd: home.root,
    env: {
      ...pickVariables(process.env, ["PATH", "HOME", "XDG_CONFIG_HOME", "BULLDOG_LINK_URL"]),
      BULLDOG_HOME: home.root,
      // Or glibc keeps a pool of freed memory for each thread.
      MALLOC_ARENA_MAX: "1",
      ...env,
    },
    stdio: ["ignore", output, output],
    detached: true,
  });
  closeSync(output);
  child.on("error", (error) => log(`The ${name} could not be started`, error)).unref();
  return child;
}

export function announceDaemon(home: Home, name: DaemonName, url?: string): void {
  writePrivate(home.file(`${name}.json`), JSON.stringify({ ...identify(process.pid), version: VERSION, url }));
}

/** The last record, whether or not its process still runs. */
export function lastDaemon(home: Home, name: DaemonName): DaemonRecord | undefined {
  return readState(home.file(`${name}.json`));
}

export function liveDaemon(home: Home, name: DaemonName): DaemonRecord | undefined {
  const record = lastDaemon(home, name);
  return record && isAlive(record) ? record : undefined;
}
