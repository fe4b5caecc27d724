import { type Command, Option } from "commander";
import { addAgentOptions } from "./agent.ts";
import { collect, DETACH, define } from "./define.ts";

const starting = () => import("../commands/run.ts");

export function addRun(program: Command): void {
  const run = define(
    program,
    starting,
    "run [task]",
    "give an agent a task and follow it to a verdict",
    '"Make the parser accept dates" --agent codex --check "npm test"',
  )
    .option("--detach", DETACH)
    .addOption(
      new Option("--idempotency-key <key>", "follow the issue that was made with this key, if there is one").conflicts(
        "race",
      ),
    )
    .option("--task-file <file>", "read the task from a file, or from stdin with -")
    .option("--cwd <dir>", "work on the repository in this folder")
    .option("--from <ref>", "start from this commit, not from the working tree")
    .addOption(new Option("--mode <mode>", "plan and ask are read-only").choices(["standard", "plan", "ask"]))
    .option("--permissions <mode>", "approve-all (default), approve-paperclip, approve-reads or deny-all")
    .option("--no-reasoning", "switch reasoning off for the first turn, where the harness can")
    .option("--on <place>", "where it runs: local, runner[:LABEL,…], ssh://HOST or a saved environment")
    .option("--after <issue>", "start once this issue is done, from its work (repeatable)", collect)
    .option(
      "--withhold <claim>",
      "keep a group of tools from the agent, such as delegation:tasks:create (repeatable)",
      collect,
    )
    .option("--trace", "keep the harness's raw frames, redacted, for `bulldog trace`")
    .addOption(new Option("--sandbox <mode>", "confine the agent and the checks").choices(["auto", "off"]))
    .optionsGroup("What done means:")
    .option("--check <command>", "a command that must pass (repeatable)", collect)
    .option("--setup <command>", "install command (default: what the lockfile implies)")
    .option("--protect <glob>", "paths whose changes the checks must not need (repeatable)", collect)
    .option("--trust", "accept the agent's word where there is no check or no change")
    .option("--review", "wait for your approval even when the checks pass")
    .option("--reviewer <name>", "the same, for the approval of one named person")
    .option("--contract <file>", "further criteria, artifacts and gates, as JSON")
    .optionsGroup("Limits:")
    .option("--attempts <n>", "the first run and its repairs (default: 3)")
    .option("--timeout <duration>", "for each run (default: 1h)")
    .option("--check-timeout <duration>", "for each check and set-up (default: 10m)")
    .option("--max-tokens <n>", "for the whole issue, cache reads aside (default: 5M)")
    .option("--max-cost <usd>", "for the whole issue, with a harness that reports cost")
    .option("--max-time <duration>", "for all the issue's runs together (default: 8h)")
    .optionsGroup("The agent:")
    .option(
      "--agent <name>",
      "a harness (default: one that is ready), process for a one-shot command, or a saved agent",
    )
    .option("--fallback <name>", "an agent to move to when the quota runs out (repeatable)", collect)
    .addOption(
      new Option("--race <name>", "race this agent against the others named, under one budget (repeatable)")
        .argParser(collect)
        .conflicts(["agent", "command", "oneShot", "model", "baseUrl", "home"]),
    );
  addAgentOptions(run);
}
