// What a browser asks for that needs the user's repository, harnesses or git identity. The server runs
// Bulldog's own CLI for it, in the shell that opened the console, so that both ways in behave alike.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Home } from "../../host/home.ts";
import { CLI_PATH } from "../../host/install.ts";
import type { Launched, LaunchRequest, Shell } from "../../protocol/console.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { flagFor } from "../../protocol/text.ts";
import { BULLDOG_IDENTITY, Git } from "../../workspace/git.ts";

const ERRAND_TIMEOUT_MS = 300_000;

export interface Errand {
  home: Home;
  shell: Shell;
}

/** Resolves with the command's JSON and its lines of progress, and rejects with its own error message. */
export async function runCli<T>(
  { home, shell }: Errand,
  [command = "", ...args]: string[],
  input = "",
): Promise<[T, string[]]> {
  const options = {
    cwd: existsSync(shell.cwd) ? shell.cwd : home.root,
    env: { ...shell.variables, BULLDOG_HOME: home.root },
    timeout: ERRAND_TIMEOUT_MS,
    maxBuffer: 64 * 1024 * 1024,
  };
  const line = [CLI_PATH, command, "--json", ...args];
  const running = promisify(execFile)(process.execPath, line, options);
  running.child.stdin?.on("error", () => {}).end(input);
  const ended: { stdout: string; stderr: string } = await running.catch((error) => error);
  const lines = ended.stderr.split("\n").filter(Boolean);
  // A scenario that ends otherwise than expected fails, and still has its outcome to show.
  if (!(ended instanceof Error) || ended.stdout.includes('"asExpected":false'))
    return [JSON.parse(ended.stdout), lines];
  const message = lines.at(-1)?.replace(/^bulldog: /, "") ?? `bulldog ${command} ended with no answer.`;
  throw new BulldogError("bad_request", message, { cause: ended });
}

let chatRepository: Promise<string> | undefined;

/** Chats start from one empty repository, so that whatever an agent writes in one is saved like any work. */
async function makeChatRepository(home: Home): Promise<string> {
  const folder = join(home.root, "chats");
  await mkdir(folder, { recursive: true });
  const git = Git.user(folder).with({ ...BULLDOG_IDENTITY, GIT_CONFIG_GLOBAL: "/dev/null" });
  await git.run(["init", "--quiet", "--initial-branch=main"]);
  if (!(await git.resolve("HEAD"))) await git.run(["commit", "--quiet", "--allow-empty", "--message=Start a chat"]);
  return folder;
}

async function placeFlags(home: Home, repository: string | undefined): Promise<string[]> {
  if (repository) return [`--cwd=${repository.replace(/^~(?=\/|$)/, homedir)}`];
  chatRepository ??= makeChatRepository(home).finally(() => {
    chatRepository = undefined;
  });
  const folder = await chatRepository;
  // From the empty first commit, so that merging one chat's files shows them to no other.
  return [
    `--cwd=${folder}`,
    `--from=${await Git.user(folder).run(["rev-list", "--max-parents=0", "HEAD"])}`,
    "--trust",
  ];
}

export async function launch(errand: Errand, request: LaunchRequest): Promise<Launched> {
  const { task, repository, checks = [], review, ...named } = request;
  // Each value is joined to its flag, so that none can be read as a flag of its own.
  const flags = [
    ...(await placeFlags(errand.home, repository)),
    ...Object.entries(named).flatMap(([name, value]) => (value ? [`${flagFor(name)}=${value}`] : [])),
    ...checks.filter(Boolean).map((check) => `--check=${check}`),
    ...(review ? ["--review"] : []),
  ];
  return toLaunched(await runCli(errand, ["run", "--detach", "--task-file=-", ...flags], task));
}

export async function launchDemo(errand: Errand): Promise<Launched> {
  return toLaunched(await runCli(errand, ["demo", "--detach"]));
}

function toLaunched([{ key }, lines]: [{ key: string }, string[]]): Launched {
  return { key, notes: lines.filter((line) => !line.startsWith(`Issue ${key}:`)) };
}
