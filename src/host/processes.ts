import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { BulldogError } from "../protocol/errors.ts";

/** Every process that Bulldog launches inherits this variable, which outlives parents and process groups. */
export const TREE_VARIABLE = "BULLDOG_PROCESS_TREE";

const GRACE_MS = 2000;
const DEADLINE_MS = 15_000;

/** A pid alone can be reused, so a process is known by its pid and its start time together. */
export interface ProcessId {
  pid: number;
  started: string;
}

interface ProcessRow extends ProcessId {
  parent: number;
  session: number;
  environment(): string;
}

function readProc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "latin1");
  } catch {
    return ""; // It has ended, or belongs to another user.
  }
}

function procRow(pid: number): ProcessRow[] {
  const stat = readProc(pid, "stat");
  const [state, parent, , session, ...rest] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (!stat || state === "Z") return [];
  const environment = (): string => readProc(pid, "environ");
  return [{ pid, parent: Number(parent), session: Number(session), started: rest[15] ?? "", environment }];
}

function psRows(): ProcessRow[] {
  const table = execFileSync("/bin/ps", ["-axEww", "-o", "pid=,ppid=,pgid=,stat=,lstart=,command="], {
    encoding: "latin1",
    env: { LC_ALL: "C" },
    maxBuffer: 256 * 1024 * 1024,
  });
  return [...table.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* +(.{24})(.*)$/gm)].map((row) => ({
    pid: Number(row[1]),
    parent: Number(row[2]),
    session: Number(row[3]),
    started: row[4] ?? "",
    environment: () => row[5] ?? "",
  }));
}

function liveProcesses(pid?: number): ProcessRow[] {
  if (process.platform !== "linux") return psRows().filter((row) => pid === undefined || row.pid === pid);
  return (pid === undefined ? readdirSync("/proc").map(Number).filter(Boolean) : [pid]).flatMap(procRow);
}

export function identify(pid: number): ProcessId | undefined {
  const [row] = liveProcesses(pid);
  return row && { pid, started: row.started };
}

export function isAlive({ pid, started }: ProcessId): boolean {
  return identify(pid)?.started === started;
}

/** Signals a process only if the pid still belongs to it. */
export function signalProcess(target: ProcessId, signal: NodeJS.Signals): void {
  try {
    if (isAlive(target)) process.kill(target.pid, signal);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
  }
}

/** Asks one process to end, then makes it. Resolves once it is gone. */
export async function endProcess(target: ProcessId, graceMs: number): Promise<void> {
  signalProcess(target, "SIGTERM");
  for (const began = Date.now(); isAlive(target); await sleep(10)) {
    if (Date.now() - began > graceMs) signalProcess(target, "SIGKILL");
  }
}

/** The marked processes, those found before, and all that descend from them or share their session. */
function findTree(mark: string, known: Map<number, string>, session: number | undefined): ProcessRow[] {
  const rows = liveProcesses();
  const isRoot = (row: ProcessRow): boolean =>
    known.get(row.pid) === row.started ||
    row.session === session ||
    row.environment().includes(`${TREE_VARIABLE}=${mark}`);
  const tree = new Set(rows.filter(isRoot));
  for (const member of tree) {
    known.set(member.pid, member.started);
    for (const row of rows) if (row.parent === member.pid || row.session === member.pid) tree.add(row);
  }
  return [...tree];
}

/** Ends every process whose mark starts with `mark`, with its descendants. Resolves once all are gone. */
export async function endTree(mark: string, session?: number): Promise<void> {
  const known = new Map<number, string>();
  const asked = new Set<number>();
  for (const began = Date.now(); ; await sleep(5)) {
    const tree = findTree(mark, known, session);
    if (tree.length === 0) return;
    const waited = Date.now() - began;
    if (waited > DEADLINE_MS) {
      const pids = tree.map((member) => member.pid).join(", ");
      throw new BulldogError("process_survived", `Processes ${pids} outlived SIGKILL. End them, then retry.`);
    }
    for (const member of tree) {
      if (waited > GRACE_MS) signalProcess(member, "SIGKILL");
      else if (!asked.has(member.pid)) signalProcess(member, "SIGTERM");
      asked.add(member.pid);
    }
  }
}
