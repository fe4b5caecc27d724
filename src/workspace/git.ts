import { spawn } from "node:child_process";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { TREE_VARIABLE } from "../host/processes.ts";
import { pickVariables } from "../host/variables.ts";
import { BulldogError } from "../protocol/errors.ts";

/** No hook, monitor or background job runs on Bulldog's behalf, and what it commits is on disk. */
const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.fsync=committed",
  "core.fsyncMethod=batch",
  "core.filesRefLockTimeout=5000",
  "reftable.lockTimeout=5000",
  "core.safecrlf=false",
  "core.splitIndex=false",
  "gc.auto=0",
  "maintenance.auto=false",
  "submodule.recurse=false",
].flatMap((setting) => ["-c", setting]);

export const BULLDOG_IDENTITY: Record<string, string> = {
  GIT_AUTHOR_NAME: "Bulldog",
  GIT_AUTHOR_EMAIL: "bulldog@localhost",
  GIT_COMMITTER_NAME: "Bulldog",
  GIT_COMMITTER_EMAIL: "bulldog@localhost",
};

type Input = string | AsyncIterable<Uint8Array>;

interface GitResult {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Runs git in one place with one environment. */
export class Git {
  readonly cwd: string;
  readonly #env: NodeJS.ProcessEnv;

  constructor(cwd: string, env: NodeJS.ProcessEnv) {
    this.cwd = cwd;
    this.#env = env;
  }

  /** The user's own repository, under the user's own configuration. */
  static user(cwd: string): Git {
    const { GIT_DIR, GIT_WORK_TREE, GIT_INDEX_FILE, ...env } = process.env;
    return new Git(cwd, { ...env, GIT_OPTIONAL_LOCKS: "0", GIT_TERMINAL_PROMPT: "0" });
  }

  /** Bulldog's object store, under no configuration but its own. */
  static store(path: string): Git {
    const isolated = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
    return new Git(path, {
      ...pickVariables(process.env, ["PATH", TREE_VARIABLE]),
      GIT_DIR: path,
      ...isolated,
      ...BULLDOG_IDENTITY,
    });
  }

  with(env: Record<string, string>, cwd = this.cwd): Git {
    return new Git(cwd, { ...this.#env, ...env });
  }

  /** The same repository with another working tree. Whatever `.git` that tree holds is never read. */
  inTree(tree: string, index: string): Git {
    return this.with({ GIT_WORK_TREE: tree, GIT_INDEX_FILE: index }, tree);
  }

  #start(args: string[], input: Input): { stdout: Readable; ended: Promise<Omit<GitResult, "stdout">> } {
    const child = spawn("git", [...SETTINGS, ...args], { cwd: this.cwd, env: this.#env });
    // Git may exit without reading its input, and its exit code tells why.
    child.stdin.on("error", () => {});
    const closed = new Promise<number | null>((resolve, reject) => {
      child.once("close", resolve).once("error", (cause) => {
        reject(new BulldogError("git_failed", `git could not start in ${this.cwd}: ${cause.message}`, { cause }));
      });
      if (typeof input === "string") return void child.stdin.end(input);
      const source = Readable.from(input, { objectMode: false }).once("error", (error) => {
        reject(error);
        child.stdin.destroy();
      });
      source.pipe(child.stdin).once("close", () => source.destroy());
    });
    const ended = Promise.all([closed, text(child.stderr)]).then(([code, stderr]) => ({ code, stderr }));
    return { stdout: child.stdout, ended };
  }

  /** For a command whose exit code is an answer. */
  async ask(args: string[], input: Input = ""): Promise<GitResult> {
    const { stdout, ended } = this.#start(args, input);
    const [output, result] = await Promise.all([text(stdout), ended]);
    return { ...result, stdout: output };
  }

  /** Returns what the command printed, less the final newline. */
  async run(args: string[], input: Input = ""): Promise<string> {
    const result = await this.ask(args, input);
    requireSuccess(args, result);
    return result.stdout.replace(/\n$/, "");
  }

  /** For a command run with `-z`. */
  async list(args: string[]): Promise<string[]> {
    return (await this.run(args)).split("\0").slice(0, -1);
  }

  /** For output too large to hold. The stream fails if the command does. */
  async *stream(args: string[], input = ""): AsyncGenerator<Buffer> {
    const { stdout, ended } = this.#start(args, input);
    ended.catch(() => {});
    yield* stdout;
    requireSuccess(args, await ended);
  }

  /** The id that a revision names, if it names one. */
  async resolve(revision: string): Promise<string | undefined> {
    const { code, stdout } = await this.ask(["rev-parse", "--verify", "--quiet", "--end-of-options", revision]);
    return code === 0 ? stdout.trim() : undefined;
  }

  async isAncestor(commit: string, of: string): Promise<boolean> {
    return (await this.ask(["merge-base", "--is-ancestor", commit, of])).code === 0;
  }

  /** Copies objects, and updates the refs named, from another repository on this machine. */
  async fetch(from: string, ...refspecsAndOptions: string[]): Promise<void> {
    const quietly = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
    await this.run([
      "-c",
      "protocol.file.allow=always",
      "-c",
      "protocol.version=2",
      "fetch",
      ...quietly,
      from,
      ...refspecsAndOptions,
    ]);
  }
}

function requireSuccess(args: string[], { code, stderr }: Omit<GitResult, "stdout">): void {
  if (code === 0) return;
  const verb = args.find((arg) => /^[a-z][a-z-]*$/.test(arg));
  throw new BulldogError("git_failed", `git ${verb} failed: ${stderr.trim().replaceAll("\n", " ") || `exit ${code}`}`);
}

export const nulSeparated = (items: string[]): string => items.map((item) => `${item}\0`).join("");
