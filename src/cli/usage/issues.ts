import { type Command, Option } from "commander";
import { DETACH, define } from "./define.ts";

const ls = () => import("../commands/ls.ts");
const merge = () => import("../commands/merge.ts");
const reads = () => import("../commands/read.ts");
const acts = () => import("../commands/act.ts");

const AS = "who you are, where the contract names a reviewer";
const ITEM = "judge this approval or work product alone";

export function addReading(program: Command): void {
  define(program, ls, "ls", "list issues, newest first").option("--limit <n>", "how many to list", "50");
  define(program, reads, "show <issue>", "show an issue's verdict", "k3f9x2")
    .option("--history", "explain every decision, oldest first")
    .addOption(new Option("--markdown", "print it as the body of a pull request").conflicts("history"));
  define(program, reads, "wait <issue>", "wait until an issue ends or needs you", "k3f9x2");
  define(program, reads, "logs <issue>", "print what the agent and the checks did", "k3f9x2 -f")
    .option("-f, --follow", "keep printing until the issue ends or needs you")
    .option("--after <run:seq>", "start after this event of this run, such as 2:40");
  define(
    program,
    reads,
    "events <run>",
    "print a run's PRP events; an issue stands for its latest run",
    "k3f9x2 --json > run.jsonl",
  );
  define(program, reads, "diff <issue>", "print the agent's work as a patch", "k3f9x2");
}

export function addActions(program: Command): void {
  define(
    program,
    merge,
    "merge <issue...>",
    "apply the work of issues to your working tree, in order",
    "k3f9x2 m7q2w8",
  ).option("--force", "merge an issue that is not done");
  define(program, acts, "approve <issue>", "accept work that is in review", "k3f9x2")
    .option("--as <name>", AS)
    .option("--id <id>", ITEM);
  define(
    program,
    acts,
    "reject <issue> [message]",
    "send work in review back to the agent",
    'k3f9x2 "Keep the old test"',
  )
    .option("--as <name>", AS)
    .option("--id <id>", ITEM)
    .option("--detach", DETACH);
  define(
    program,
    acts,
    "retry <issue> [message]",
    "start a stopped or ended issue again, with fresh attempts",
    "k3f9x2",
  ).option("--detach", DETACH);
  define(program, acts, "cancel <issue>", "stop an issue and keep its work", "k3f9x2").option(
    "--run",
    "stop only the run, and leave the issue open",
  );
}
