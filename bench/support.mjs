import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { quote } from "shell-quote";
import { BulldogClient } from "../dist/client.js";
import { scriptedAgentCommand } from "../dist/testing.js";

export const CLI = fileURLToPath(new URL("../dist/cli.cjs", import.meta.url));

/** The time of day in milliseconds, finely enough to compare between processes. */
export const clock = () => performance.timeOrigin + performance.now();

export function percentile(values, share) {
  if (values.length === 0 || !values.every(Number.isFinite)) throw new Error("A measurement gave no number.");
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}

/** Takes a measurement several times, one after another. Returns the median, or for objects that of each field. */
export async function median(times, measure) {
  const values = [];
  while (values.length < times) values.push(await measure());
  if (typeof values[0] !== "object") return percentile(values, 0.5);
  const column = (field) => values.map((value) => value[field]);
  return Object.fromEntries(Object.keys(values[0]).map((field) => [field, percentile(column(field), 0.5)]));
}

export const spreadOf = (delays) => ({ p50: percentile(delays, 0.5), p99: percentile(delays, 0.99) });

/** How long some work takes, in milliseconds. */
export async function timed(work) {
  const began = clock();
  await work();
  return clock() - began;
}

/** The sum of one field of a file under /proc, such as `VmRSS` in `status`, over some processes. */
export const procField = (pids, file, field) =>
  pids.reduce(
    (sum, pid) => sum + Number(readFileSync(`/proc/${pid}/${file}`, "utf8").split(`\n${field}:`)[1].match(/\d+/)),
    0,
  );

export const megabytesOf = (pids, field = "VmRSS") => procField(pids, "status", field) / 1024;

/** Gives `use` an empty Bulldog home and a small repository, and removes both afterwards. */
export async function withScratch(use, extraEnv = {}) {
  const root = mkdtempSync(join(tmpdir(), "bulldog-bench-"));
  const repo = join(root, "repo");
  const home = join(root, "state");
  const env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: root, BULLDOG_HOME: home, ...extraEnv };
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=Bench", "-c", "user.email=bench@localhost", ...args], { cwd: repo, env });
  /** Resolves with what the command printed, whatever its exit code. */
  const bulldog = (...args) =>
    new Promise((resolve) => {
      execFile(process.execPath, [CLI, ...args], { cwd: repo, env, maxBuffer: 2 ** 30 }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      );
    });
  const json = async (...args) => {
    const { stdout, stderr } = await bulldog(...args, "--json");
    if (!stdout || stdout.startsWith('{"ok":false')) throw new Error(stderr);
    return JSON.parse(stdout);
  };
  const agent = (turns) => {
    const file = join(root, "scripts", `${crypto.randomUUID()}.json`);
    writeFileSync(file, JSON.stringify({ turns }));
    return ["--agent", "acp", "--command", quote(scriptedAgentCommand(file))];
  };
  const client = async () => new BulldogClient({ url: (await json("status")).url, token: (await json("token")).token });
  const pids = () => json("status").then(({ serverPid, runnerPid }) => [serverPid, runnerPid]);
  /** Lets an agent past a `waitFor: "go"` step. */
  const go = (issueId) => writeFileSync(join(home, "work", issueId, "agent/tree/go"), "");

  for (const folder of [repo, join(root, "scripts")]) mkdirSync(folder);
  writeFileSync(join(repo, "README.md"), "A sample.\n");
  git("init", "--quiet", "--initial-branch=main");
  git("add", ".");
  git("commit", "--quiet", "--message=Start");
  try {
    return await use({ root, repo, home, env, git, bulldog, json, agent, client, pids, go });
  } finally {
    await bulldog("stop");
    rmSync(root, { recursive: true, force: true });
  }
}
