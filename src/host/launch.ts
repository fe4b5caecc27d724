import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Readable, Writable } from "node:stream";
import { endTree, identify, TREE_VARIABLE } from "./processes.ts";
import { type Confinement, confine } from "./sandbox.ts";

/** Where, and with what, a harness, set-up or check runs. */
export interface Place {
  cwd: string;
  /** The whole environment. Nothing is inherited. */
  env: Record<string, string>;
  /** Null runs without a sandbox. */
  confinement: Confinement | null;
  /** Marks the processes, so that they can be found and ended even after a crash. */
  mark: string;
}

export interface Exit {
  code: number | null;
  signal: string | null;
  /** Set when the program could not be started at all. */
  error?: Error;
}

export interface Child {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  exited: Promise<Exit>;
  /** Ends the process and everything it started. May be called again. */
  stop(): Promise<void>;
}

export function launch(command: readonly string[], place: Place): Child {
  const [program = "", ...args] = place.confinement ? confine(command, place.cwd, place.confinement) : command;
  const mark = `${place.mark}:${randomUUID()}`;
  const child = spawn(program, args, { cwd: place.cwd, env: { ...place.env, [TREE_VARIABLE]: mark }, detached: true });
  const exited = new Promise<Exit>((resolve) => {
    child.once("exit", (code, signal) => resolve({ code, signal }));
    child.once("error", (error) => resolve({ code: null, signal: null, error }));
  });
  // A write to a process that has ended fails, and `exited` already tells of that.
  child.stdin.on("error", () => {});
  const leader = child.pid ? (identify(child.pid) ?? { pid: child.pid, started: "" }) : undefined;
  let stopped: Promise<void> | undefined;
  const stop = (): Promise<void> => (stopped ??= endTree(mark, leader));
  return { stdin: child.stdin, stdout: child.stdout, stderr: child.stderr, exited, stop };
}

export function describeExit({ code, signal, error }: Exit): string {
  if (error) return `could not be started (${error.message})`;
  return signal ? `was ended by ${signal}` : `exited with code ${code}`;
}

/** Keeps the last bytes of a stream, and counts them all. */
export class Tail {
  bytes = 0;
  #kept = Buffer.alloc(0);
  readonly #limit: number;

  constructor(limit: number, ...streams: Readable[]) {
    this.#limit = limit;
    for (const stream of streams) stream.on("data", (chunk: Buffer) => this.#add(chunk));
  }

  #add(chunk: Buffer): void {
    this.bytes += chunk.length;
    this.#kept = Buffer.concat([this.#kept, chunk]).subarray(-this.#limit);
  }

  /** A cut drops the broken first line too, which could hold half of a secret. */
  get text(): string {
    const text = this.#kept.toString();
    if (this.bytes <= this.#limit) return text;
    return `[cut: the end of ${this.bytes} bytes]\n${text.replace(/^[^\n]{0,1000}\n?/, "")}`;
  }
}
