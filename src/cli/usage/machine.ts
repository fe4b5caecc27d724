import { Argument, type Command, Option } from "commander";
import { collect, DETACH, define } from "./define.ts";

const demo = () => import("../commands/demo.ts");
const open = () => import("../commands/open.ts");
const replay = () => import("../commands/replay.ts");
const doctor = () => import("../commands/doctor.ts");
const setup = () => import("../commands/setup.ts");
const completion = () => import("../commands/completion.ts");
const gc = () => import("../commands/gc.ts");
const server = () => import("../commands/server.ts");

export function addViewers(program: Command): void {
  define(program, demo, "demo", "watch a scripted agent go through the whole loop")
    .option("--detach", DETACH)
    .addOption(
      new Option("--scenario <name>", "run one of the shipped scenarios, or all, on a scratch server").conflicts(
        "detach",
      ),
    )
    .option("--list", "list the scenarios")
    .option("--events", "with --scenario and --json, add each run's events");
  define(program, open, "open", "open the console in a browser")
    .option("--print", "print the one-time link and start no browser")
    .option("--env <name>", "let issues made in the console take this variable too (repeatable)", collect);
  define(program, replay, "replay <file>", "reduce a PRP fixture or an event log to its snapshot", "run.jsonl --json");
}

export function addMachine(program: Command): void {
  define(program, doctor, "doctor", "check that this machine has what Bulldog needs");
  define(
    program,
    setup,
    "setup <harness>",
    "install a pinned harness in Bulldog's own folder, or log in to it",
    "claude",
  ).option("--login", "install nothing, and log in to a home of Bulldog's own");
  define(
    program,
    completion,
    "completion",
    "print the script that completes commands, flags and issue keys in a shell",
    "fish > ~/.config/fish/completions/bulldog.fish",
  ).addArgument(new Argument("<shell>").choices(["bash", "zsh", "fish"]));
  program
    .command("__complete [words...]", { hidden: true })
    .action(async (words) => (await import("../commands/completion.ts")).complete(program, words));
  define(program, server, "status", "show the local server and runner", "--json");
  define(program, server, "stop", "stop the local server and runner; open work resumes at the next command").option(
    "--drain",
    "let the runs under way end first",
  );
  define(
    program,
    gc,
    "gc",
    "remove the checkouts of ended issues, and events that are past their retention",
    "--older-than 7d",
  ).option("--older-than <duration>", "remove both for issues that ended this long ago (0 for all)");
}
