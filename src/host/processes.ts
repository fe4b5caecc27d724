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

function readProc(pid: number | "sys", file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "latin1");
  } catch {
    return ""; // It has ended, or belongs to another user.
  }
}

/** Linux counts start times from the boot, so they come round again after each one. */
const BOOT = readProc("sys", "kernel/random/boot_id").trim();

function procRow(pid: number): ProcessRow[] {
  const stat = readProc(pid, "stat");
  const [state, parent, , session, ...rest] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (!stat || state === "Z") return [];
  const environment = (): string => readProc(pid, "environ");
  return [{ pid, parent: Number(parent), session: Number(session), started: `${BOOT}:${rest[15]}`, environment }];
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
    // One that has changed its user cannot be signalled, and is reported when it outlives the deadline.
    if (!["ESRCH", "EPERM"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
  }
}

function survived(processes: ProcessId[]): BulldogError {
  const pids = processes.map(({ pid }) => pid).join(", ");
  return new BulldogError("process_survived", `Processes ${pids} outlived SIGKILL. End them, then retry.`);
}

/** Asks one process to end, then makes it. With no grace it is killed outright. Resolves once it is gone. */
export async function endProcess(target: ProcessId, graceMs: number): Promise<void> {
  signalProcess(target, graceMs > 0 ? "SIGTERM" : "SIGKILL");
  for (const began = performance.now(); isAlive(target); await sleep(10)) {
    const overdue = performance.now() - began - graceMs;
    if (overdue > DEADLINE_MS) throw survived([target]);
    if (overdue > 0) signalProcess(target, "SIGKILL");
  }
}

const keyOf = ({ pid, started }: ProcessId): string => `${pid} ${started}`;

/** The marked processes, those found before, and all that descend from them or share their session. */
export function findTree(mark: string, isMember = new Map<string, boolean>(), leader?: ProcessId): ProcessRow[] {
  const rows = liveProcesses().filter(({ pid }) => pid !== process.pid);
  // A session keeps its leader's pid from being reused, so a stranger with that pid means that ours is over.
  const session = rows.some(({ pid, started }) => pid === leader?.pid && started !== leader.started) ? -1 : leader?.pid;
  const isRoot = (row: ProcessRow): boolean =>
    isMember.get(keyOf(row)) ?? (row.session === session || row.environment().includes(`${TREE_VARIABLE}=${mark}`));
  const tree = new Set(rows.filter(isRoot));
  for (const member of tree) {
    for (const row of rows) if (row.parent === member.pid || row.session === member.pid) tree.add(row);
  }
  for (const row of rows) isMember.set(keyOf(row), tree.has(row));
  return [...tree];
}

/** Ends every process whose mark starts with `mark`, with its descendants. Resolves once all are gone. */
export async function endTree(mark: string, leader?: ProcessId): Promise<void> {
  const isMember = new Map<string, boolean>();
  const asked = new Set<number>();
  const began = performance.now();
  for (let pause = 2; ; pause = Math.min(2 * pause, 100)) {
    const tree = findTree(mark, isMember, leader);
    if (tree.length === 0) return;
    const waited = performance.now() - began;
    if (waited > DEADLINE_MS) throw survived(tree);
    for (const member of tree) {
      if (waited > GRACE_MS) signalProcess(member, "SIGKILL");
      else if (!asked.has(member.pid)) signalProcess(member, "SIGTERM");
      asked.add(member.pid);
    }
    await sleep(pause);
  }
}
