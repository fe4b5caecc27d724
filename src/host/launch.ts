import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Readable, Writable } from "node:stream";
import { BulldogError } from "../protocol/errors.ts";
import { endTree, identify, TREE_VARIABLE } from "./processes.ts";
import { MAX_KEY_LENGTH, Redactor } from "./redact.ts";
import { type Confinement, confine } from "./sandbox.ts";
import type { Trace } from "./trace.ts";

/** Where, and with what, a harness, set-up or check runs. */
export interface Place {
  cwd: string;
  /** The whole environment. Nothing is inherited. */
  env: Record<string, string>;
  /** Null runs without a sandbox. */
  confinement: Confinement | null;
  /** Marks the processes, so that they can be found and ended even after a crash. */
  mark: string;
  /** Knows the secrets in `env`, so that output can be cut without splitting one. */
  redactor?: Redactor;
  /** Set with `--trace`. A driver gives it every frame that it reads or sends. */
  trace?: Trace;
}

export interface Exit {
  code: number | null;
  signal: string | null;
  /** Set when the program could not be started at all. A sandbox that failed gives `sandbox_unavailable`. */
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

/** Reports on a pipe of its own that the sandbox is up, which tells a broken sandbox from a failed program. */
const ANNOUNCE = ["/bin/sh", "-c", 'printf . >&3 && exec "$@" 3>&-', "sh"];

async function blameSandbox(ended: Promise<Exit>, announcement: Readable): Promise<Exit> {
  const isUp = new Promise((resolve) => {
    announcement
      .on("data", resolve)
      .once("close", () => resolve(false))
      .on("error", () => {});
  });
  const exit = await ended;
  if (exit.signal || (!exit.error && (await isUp))) return exit;
  const cause = exit.error?.message ?? "`bulldog doctor` tests it";
  return { ...exit, error: new BulldogError("sandbox_unavailable", `the sandbox failed: ${cause}`) };
}

export function launch(command: readonly string[], place: Place): Child {
  const { cwd, confinement } = place;
  const [program = "", ...args] = confinement ? confine([...ANNOUNCE, ...command], cwd, confinement) : command;
  const mark = `${place.mark}:${randomUUID()}`;
  const child = spawn(program, args, {
    cwd,
    env: { ...place.env, [TREE_VARIABLE]: mark },
    detached: true,
    stdio: confinement ? ["pipe", "pipe", "pipe", "pipe"] : "pipe",
  });
  const ended = new Promise<Exit>((resolve) => {
    child.once("exit", (code, signal) => resolve({ code, signal }));
    child.once("error", (error) => resolve({ code: null, signal: null, error }));
  });
  const exited = confinement ? blameSandbox(ended, child.stdio[3] as Readable) : ended;
  // A write to a process that has ended fails, and `exited` already tells of that.
  child.stdin.on("error", () => {});
  const leader = child.pid ? (identify(child.pid) ?? { pid: child.pid, started: "" }) : undefined;
  let stopped: Promise<void> | undefined;
  const stop = (): Promise<void> => (stopped ??= endTree(mark, leader));
  return { stdin: child.stdin, stdout: child.stdout, stderr: child.stderr, exited, stop };
}

function describeExit({ code, signal, error }: Exit): string {
  if (error) return `could not be started (${error.message})`;
  return signal ? `was ended by ${signal}` : `exited with code ${code}`;
}

/** How a process ended, under `code` unless the sandbox is to blame. */
export function exitError(exit: Exit, code: string, subject: string, errors: Tail): BulldogError {
  const message = `${subject} ${describeExit(exit)}. ${errors.text.trim()}`.trim();
  return new BulldogError(exit.error instanceof BulldogError ? exit.error.code : code, message);
}

/** Keeps the last bytes of a stream, redacted, and counts them all. */
export class Tail {
  bytes = 0;
  #kept = Buffer.alloc(0);
  readonly #limit: number;
  readonly #redactor: Redactor;

  constructor(limit: number, stream: Readable, redactor = new Redactor()) {
    this.#limit = limit;
    this.#redactor = redactor;
    stream.on("data", (chunk: Buffer) => {
      this.bytes += chunk.length;
      // What comes just before the cut is kept too, as a secret may start there.
      this.#kept = Buffer.concat([this.#kept, chunk]).subarray(-limit - MAX_KEY_LENGTH);
    });
  }

  get text(): string {
    const before = this.#kept.subarray(0, -this.#limit).toString();
    const text = this.#redactor.text(this.#kept.toString(), before.length);
    return before ? `[cut: the end of ${this.bytes} bytes]\n${text}` : text;
  }
}
