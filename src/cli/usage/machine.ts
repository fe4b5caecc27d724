import { Argument, type Command, Option } from "commander";
import { collect, DETACH, define } from "./define.ts";

export function addViewers(program: Command): void {
  define(program, "demo", {
    usage: "demo",
    does: "watch a scripted agent go through the whole loop",
    example: "demo",
    from: () => import("../commands/demo.ts"),
  })
    .option("--detach", DETACH)
    .addOption(
      new Option("--scenario <name>", "run one of the shipped scenarios, or all, on a scratch server").conflicts(
        "detach",
      ),
    )
    .option("--list", "list the scenarios")
    .option("--events", "with --scenario and --json, add each run's events");
  define(program, "open", {
    usage: "open",
    does: "open the console in a browser",
    example: "open",
    from: () => import("../commands/open.ts"),
  })
    .option("--print", "print the one-time link and start no browser")
    .option("--env <name>", "let issues made in the console take this variable too (repeatable)", collect);
  define(program, "replay", {
    usage: "replay <file>",
    does: "reduce a PRP fixture or an event log to its snapshot",
    example: "replay run.jsonl --json",
    from: () => import("../commands/replay.ts"),
  });
}

export function addMachine(program: Command): void {
  define(program, "doctor", {
    usage: "doctor",
    does: "check that this machine has what Bulldog needs",
    example: "doctor",
    from: () => import("../commands/doctor.ts"),
  });
  define(program, "setup", {
    usage: "setup <harness>",
    does: "install a pinned harness in Bulldog's own folder, or log in to it",
    example: "setup claude",
    from: () => import("../commands/setup.ts"),
  }).option("--login", "install nothing, and log in to a home of Bulldog's own");
  define(program, "completion", {
    usage: "completion",
    does: "print the script that completes commands, flags and issue keys in a shell",
    example: "completion fish > ~/.config/fish/completions/bulldog.fish",
    from: () => import("../commands/completion.ts"),
  }).addArgument(new Argument("<shell>").choices(["bash", "zsh", "fish"]));
  program
    .command("__complete [words...]", { hidden: true })
    .action(async (words) => (await import("../commands/completion.ts")).complete(program, words));
  define(program, "status", {
    usage: "status",
    does: "show the local server and runner",
    example: "status --json",
    from: () => import("../commands/server.ts"),
  });
  define(program, "stop", {
    usage: "stop",
    does: "stop the local server and runner; open work resumes at the next command",
    example: "stop",
    from: () => import("../commands/server.ts"),
  }).option("--drain", "let the runs under way end first");
  define(program, "gc", {
    usage: "gc",
    does: "remove the checkouts of ended issues, and events that are past their retention",
    example: "gc --older-than 7d",
    from: () => import("../commands/gc.ts"),
  }).option("--older-than <duration>", "remove both for issues that ended this long ago (0 for all)");
}
