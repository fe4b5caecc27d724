import { chmodSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import envPaths from "env-paths";
import { BulldogError } from "../protocol/errors.ts";

/** The layout of the folder that holds all of Bulldog's state. */
export class Home {
  readonly root: string;

  constructor(root: string = process.env.BULLDOG_HOME || envPaths("bulldog", { suffix: "" }).data) {
    this.root = resolve(root);
  }

  create(): this {
    try {
      mkdirSync(this.root, { recursive: true, mode: 0o700 });
      chmodSync(this.root, 0o700);
    } catch (cause) {
      const message = `Bulldog's home cannot be used (${(cause as Error).message}). Set BULLDOG_HOME to a folder of your own.`;
      throw new BulldogError("server_start_failed", message, { cause });
    }
    return this;
  }

  file(
    name:
      | "token"
      | `${"server" | "runner"}.${"json" | "log" | "lock"}`
      | `${"bulldog" | "outbox"}.db`
      | `standing.${"db" | "lock"}`,
  ): string {
    return join(this.root, name);
  }

  /** Marks the processes of this home's runner, or of one issue, or of one of its runs. */
  mark(...ids: [issueId?: string, runId?: string]): string {
    // Loaded here, since most commands need no hash.
    const { createHash } = process.getBuiltinModule("node:crypto");
    return [createHash("sha256").update(this.root).digest("hex").slice(0, 16), ...ids].join(":");
  }

  /** Bulldog's own git objects for one repository. */
  store(storeId: string): string {
    return join(this.root, "repos", `${storeId}.git`);
  }

  /** An issue's checkout, homes and scratch space. */
  work(issueId: string): string {
    return join(this.root, "work", issueId);
  }

  /** An issue's provider trace. It goes when the checkout does. */
  trace(issueId: string): string {
    return join(this.work(issueId), "trace.jsonl");
  }

  /** The values that an issue took from the invoking shell. */
  variables(issueId: string): string {
    return join(this.root, "variables", `${issueId}.json`);
  }
}

/** Replaces a file whole, readable by its owner alone. */
export function writePrivate(path: string, content: string): void {
  const draft = `${path}.${process.pid}.tmp`;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(draft, content, { mode: 0o600, flush: true });
  renameSync(draft, path);
}

export function readIfPresent(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
}

/** Reads a JSON file that Bulldog itself wrote. */
export function readState<T>(path: string): T | undefined {
  const text = readIfPresent(path);
  return text === undefined ? undefined : JSON.parse(text);
}
