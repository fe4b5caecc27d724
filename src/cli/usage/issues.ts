import { type Command, Option } from "commander";
import { DETACH, define } from "./define.ts";

const AS = "who you are, where the contract names a reviewer";
const ITEM = "judge this approval or work product alone";

export function addReading(program: Command): void {
  define(program, "ls", {
    usage: "ls",
    does: "list issues, newest first",
    example: "ls",
    from: () => import("../commands/ls.ts"),
  }).option("--limit <n>", "how many to list", "50");
  define(program, "show", {
    usage: "show <issue>",
    does: "show an issue's verdict",
    example: "show k3f9x2",
    from: () => import("../commands/read.ts"),
  })
    .option("--history", "explain every decision, oldest first")
    .addOption(new Option("--markdown", "print it as the body of a pull request").conflicts("history"));
  define(program, "wait", {
    usage: "wait <issue>",
    does: "wait until an issue ends or needs you",
    example: "wait k3f9x2",
    from: () => import("../commands/read.ts"),
  });
  define(program, "logs", {
    usage: "logs <issue>",
    does: "print what the agent and the checks did",
    example: "logs k3f9x2 -f",
    from: () => import("../commands/read.ts"),
  })
    .option("-f, --follow", "keep printing until the issue ends or needs you")
    .option("--after <run:seq>", "start after this event of this run, such as 2:40");
  define(program, "events", {
    usage: "events <run>",
    does: "print a run's PRP events; an issue stands for its latest run",
    example: "events k3f9x2 --json > run.jsonl",
    from: () => import("../commands/read.ts"),
  });
  define(program, "diff", {
    usage: "diff <issue>",
    does: "print the agent's work as a patch",
    example: "diff k3f9x2",
    from: () => import("../commands/read.ts"),
  });
}

export function addActions(program: Command): void {
  define(program, "merge", {
    usage: "merge <issue...>",
    does: "apply the work of issues to your working tree, in order",
    example: "merge k3f9x2",
    from: () => import("../commands/merge.ts"),
  }).option("--force", "merge an issue that is not done");
  define(program, "approve", {
    usage: "approve <issue>",
    does: "accept work that is in review",
    example: "approve k3f9x2",
    from: () => import("../commands/act.ts"),
  })
    .option("--as <name>", AS)
    .option("--id <id>", ITEM);
  define(program, "reject", {
    usage: "reject <issue> [message]",
    does: "send work in review back to the agent",
    example: 'reject k3f9x2 "Keep the old test"',
    from: () => import("../commands/act.ts"),
  })
    .option("--as <name>", AS)
    .option("--id <id>", ITEM)
    .option("--detach", DETACH);
  define(program, "retry", {
    usage: "retry <issue> [message]",
    does: "start a stopped issue again, with fresh attempts",
    example: "retry k3f9x2",
    from: () => import("../commands/act.ts"),
  }).option("--detach", DETACH);
  define(program, "cancel", {
    usage: "cancel <issue>",
    does: "stop an issue and keep its work",
    example: "cancel k3f9x2",
    from: () => import("../commands/act.ts"),
  }).option("--run", "stop only the run, and leave the issue open");
}
