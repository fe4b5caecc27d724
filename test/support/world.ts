// A scratch machine for one test: a home, a repository, and the built CLI with a cleared environment.
import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { quote } from "shell-quote";
import { inject, onTestFinished } from "vitest";
import { Home } from "../../src/host/home.ts";
import { PACKAGE_ROOT } from "../../src/host/install.ts";
import { stopLocalServer } from "../../src/host/local-server.ts";
import { PROJECT } from "../../src/testing/scenarios/sample.ts";
import { scriptedAgentCommand } from "../../src/testing/script.ts";
import { SANDBOX } from "./suites.ts";

export { BROKEN, FINISH, FIX, FIXED, PROJECT, TEST } from "../../src/testing/scenarios/sample.ts";
export const CHECK = ["--check", "node test/add.test.js"];

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content, { mode: name.endsWith(".sh") ? 0o755 : 0o644 });
  }
}

export const jsonLines = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
export const textOf = (events) =>
  events
    .filter(({ eventType }) => eventType === "item.delta")
    .map(({ payload }) => payload.text)
    .join("");
/** What the agent was told, turn by turn. */
export const promptsOf = (events) =>
  events.filter(({ eventType }) => eventType === "turn.started").map(({ payload }) => payload.prompt);

export class World {
  root = realpathSync(mkdtempSync(join(tmpdir(), "bulldog-test-")));
  repo = join(this.root, "my répo");
  env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: join(this.root, "user") };
  cli = join(PACKAGE_ROOT, "dist/cli.cjs");
  #children = [];

  /** `files` null leaves the repository without a commit. */
  constructor(files = PROJECT, env = {}, sharedHome = undefined) {
    this.home = sharedHome ?? join(this.root, "state");
    Object.assign(this.env, { BULLDOG_HOME: this.home }, env);
    writeFiles(this.env.HOME, { ".gitconfig": "[user]\nname = Test\nemail = test@localhost\n" });
    mkdirSync(this.repo);
    this.git("init", "--quiet", "--initial-branch=main");
    if (files) this.commit(files);
    onTestFinished(async () => {
      for (const child of this.#children) child.kill("SIGKILL");
      if (!sharedHome && existsSync(this.home)) await stopLocalServer(new Home(this.home));
      rmSync(this.root, { recursive: true, force: true });
    });
  }

  git(...args) {
    return execFileSync("git", args, { cwd: this.repo, env: this.env, encoding: "utf8", stdio: "pipe" }).trimEnd();
  }

  write(files) {
    writeFiles(this.repo, files);
  }

  read(name) {
    return readFileSync(join(this.repo, name), "utf8");
  }

  commit(files) {
    this.write(files);
    this.git("add", "--all");
    this.git("commit", "--quiet", "--message=Change");
  }

  /** Starts the CLI. `stdout` and `stderr` grow as it prints, and `ended` resolves with them and its exit code. */
  start(args, { cwd = this.repo, env = {}, input = "" } = {}) {
    const child = spawn(process.execPath, [this.cli, ...args], { cwd, env: { ...this.env, ...env } });
    const command = { child, stdout: "", stderr: "" };
    this.#children.push(child);
    child.stdin.on("error", () => {}).end(input);
    for (const stream of ["stdout", "stderr"]) {
      child[stream].setEncoding("utf8").on("data", (text) => {
        command[stream] += text;
      });
    }
    command.ended = new Promise((resolve) =>
      child.on("close", (code) => resolve({ code, stdout: command.stdout, stderr: command.stderr })),
    );
    return command;
  }

  bulldog(args, options) {
    return this.start(args, options).ended;
  }

  /** Runs a command with `--json`, and returns its exit code and stderr with the fields that it printed. */
  async json(args, options) {
    const { code, stdout, stderr } = await this.bulldog([...args, "--json"], options);
    if (stdout === "") throw new Error(`bulldog ${args[0]} printed nothing and exited ${code}: ${stderr}`);
    return { code, stderr, ...JSON.parse(stdout) };
  }

  /** The flags for a scripted agent. `script` is a whole script, or just its turns. */
  agent(script) {
    const name = `scripts/${crypto.randomUUID()}.json`;
    writeFiles(this.root, { [name]: JSON.stringify(Array.isArray(script) ? { turns: script } : script) });
    const command = quote(scriptedAgentCommand(join(this.root, name)));
    return ["--agent", "acp", "--command", command, ...(SANDBOX ? [] : ["--sandbox", "off"])];
  }

  run(script, flags = CHECK, options = {}) {
    return this.json(["run", "Make add add", ...this.agent(script), ...flags], options);
  }

  /** Every event of an issue so far. */
  async events(key) {
    return jsonLines((await this.bulldog(["logs", key, "--json"])).stdout);
  }

  /** A path in the agent's checkout. */
  checkout(issueId, ...path) {
    return join(this.home, "work", issueId, "agent/tree", ...path);
  }

  /** The local server's `url` and `token`, for `BulldogClient` or `fetch`. */
  async server() {
    const { url } = await this.json(["status"]);
    return { url, token: readFileSync(join(this.home, "token"), "utf8").trim() };
  }
}

/**
 * Shares one server and runner with the tests before it, which halves its cost. It suits a test that leaves no run
 * going, and changes or counts nothing outside its own issues.
 */
export class WarmWorld extends World {
  constructor(files, env) {
    super(files, env, join(inject("warmHomes"), process.env.VITEST_POOL_ID));
  }
}
