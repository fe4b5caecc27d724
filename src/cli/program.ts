// The command line. Each command's code is loaded only when it runs.
import { Command, Option } from "commander";
import { VERSION } from "../host/install.ts";

// biome-ignore lint/suspicious/noExplicitAny: commander hands each action its own arguments
type Action = (...args: any[]) => Promise<void>;

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

const run = (): Promise<typeof import("./commands/run.ts")> => import("./commands/run.ts");
const read = (): Promise<typeof import("./commands/read.ts")> => import("./commands/read.ts");
const act = (): Promise<typeof import("./commands/act.ts")> => import("./commands/act.ts");
const server = (): Promise<typeof import("./commands/server.ts")> => import("./commands/server.ts");

function addRunOptions(command: Command): void {
  command
    .option("--task-file <file>", "read the task from a file, or from stdin with -")
    .option("--cwd <dir>", "work on the repository in this folder")
    .option("--from <ref>", "start from this commit, not from the working tree")
    .option("--agent <name>", "the harness: codex, or acp with --command")
    .option("--command <line>", "the harness's executable and leading arguments")
    .option("--model <id>", "the model, passed to the harness unchanged")
    .option("--base-url <url>", "a custom endpoint for the model")
    .option("--env <name>", "pass a variable to the agent and the checks (repeatable)", collect)
    .option("--secret <name>", "the same, and redact its value (repeatable)", collect)
    .option("--check <command>", "a command that must pass (repeatable)", collect)
    .option("--setup <command>", "install command (default: what the lockfile implies)")
    .option("--protect <glob>", "paths whose changes the checks must not need (repeatable)", collect)
    .option("--trust", "accept the agent's word where there is no check or no change")
    .option("--review", "wait for your approval even when the checks pass")
    .option("--attempts <n>", "the first run and its repairs (default: 3)")
    .option("--timeout <duration>", "for each run (default: 1h)")
    .option("--check-timeout <duration>", "for each check and set-up (default: 10m)")
    .option("--max-tokens <n>", "for the whole issue, cache reads aside (default: 5M)")
    .addOption(new Option("--sandbox <mode>", "confine the agent and the checks").choices(["auto", "off"]));
}

export function createProgram(): Command {
  const program = new Command("bulldog")
    .description("Run coding agents unattended, and prove their work with your own checks.")
    .version(VERSION)
    .exitOverride()
    .configureOutput({ outputError: () => {} });
  const add = (usage: string, description: string, example: string, load: () => Promise<Action>): Command =>
    program
      .command(usage)
      .description(description)
      .option("--json", "print JSON")
      .addHelpText("after", `\nExample:\n  bulldog ${example}`)
      .action(async (...args) => (await load())(...args));
  const detach = "return at once and leave the issue running";

  addRunOptions(
    add(
      "run [task]",
      "give an agent a task and follow it to a verdict",
      'run "Make the parser accept dates" --agent codex --check "npm test"',
      async () => (await run()).run,
    ).option("--detach", detach),
  );
  add("ls", "list issues, newest first", "ls", async () => (await read()).ls).option(
    "--limit <n>",
    "how many to list",
    "50",
  );
  add("show <issue>", "show an issue's verdict", "show k3f9x2", async () => (await read()).show);
  add("wait <issue>", "wait until an issue ends or needs you", "wait k3f9x2", async () => (await read()).wait);
  add(
    "logs <issue>",
    "print what the agent and the checks did",
    "logs k3f9x2 -f",
    async () => (await read()).logs,
  ).option("-f, --follow", "keep printing until the issue ends or needs you");
  add(
    "events <run>",
    "print a run's PRP events; an issue stands for its latest run",
    "events k3f9x2 --json > run.jsonl",
    async () => (await read()).events,
  );
  add("diff <issue>", "print the agent's work as a patch", "diff k3f9x2", async () => (await read()).diff);
  add(
    "merge <issue>",
    "apply the agent's work to your working tree",
    "merge k3f9x2",
    async () => (await import("./commands/merge.ts")).merge,
  ).option("--force", "merge an issue that is not done");
  add("approve <issue>", "accept work that is in review", "approve k3f9x2", async () => (await act()).approve);
  add(
    "reject <issue> [message]",
    "send work in review back to the agent",
    'reject k3f9x2 "Keep the old test"',
    async () => (await act()).reject,
  ).option("--detach", detach);
  add(
    "retry <issue> [message]",
    "start a stopped issue again, with fresh attempts",
    "retry k3f9x2",
    async () => (await act()).retry,
  ).option("--detach", detach);
  add("cancel <issue>", "stop an issue and keep its work", "cancel k3f9x2", async () => (await act()).cancel);
  add(
    "demo",
    "watch a scripted agent go through the whole loop",
    "demo",
    async () => (await import("./commands/demo.ts")).demo,
  );
  add(
    "replay <file>",
    "reduce a PRP fixture or an event log to its snapshot",
    "replay run.jsonl --json",
    async () => (await import("./commands/replay.ts")).replay,
  );
  add(
    "doctor",
    "check that this machine has what Bulldog needs",
    "doctor",
    async () => (await import("./commands/doctor.ts")).doctor,
  );
  add("status", "show the local server and runner", "status --json", async () => (await server()).status);
  add(
    "stop",
    "stop the local server and runner; open work resumes at the next command",
    "stop",
    async () => (await server()).stop,
  );
  add("token", "print the local operator token for the HTTP API", "token", async () => (await server()).token);
  return program;
}
