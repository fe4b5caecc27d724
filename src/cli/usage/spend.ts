import type { Command } from "commander";
import { addAgentOptions } from "./agent.ts";
import { collect, declare, define } from "./define.ts";

const agents = () => import("../commands/agents.ts");
const settings = () => import("../commands/settings.ts");
const usage = () => import("../commands/usage.ts");

function addProfileOptions(command: Command): void {
  addAgentOptions(command)
    .option("--agent, --harness <name>", "the harness (default: codex)")
    .option("--expertise <subject>", "what other agents may ask it about (repeatable)", collect)
    .option("--concurrency <n>", "its runs at once")
    .option("--daily-tokens <n>", "its tokens a day")
    .option("--daily-cost <usd>", "its cost a day, for a harness that reports cost")
    .option("--daily-time <duration>", "its run time a day");
}

function addAgents(program: Command): void {
  const agent = declare(
    program,
    "agent",
    "save agents under names, for --agent and --fallback",
    "add night --agent codex",
  );
  const add = define(agent, agents, "add <name>", "save an agent", "night --agent codex --daily-tokens 20M");
  const set = define(
    agent,
    agents,
    "set <name>",
    "change what the flags name, and keep the rest",
    "night --concurrency 2",
  );
  [add, set].forEach(addProfileOptions);
  define(agent, agents, "ls", "list saved agents").alias("list");
  define(agent, agents, "pause <name>", "start none of its runs", "night");
  define(agent, agents, "resume <name>", "let it run again", "night");
  define(agent, agents, "rm <name>", "forget an agent", "night");
}

export function addSpend(program: Command): void {
  addAgents(program);
  define(program, usage, "usage", "show tokens, cost and time by day and agent", "--days 30").option(
    "--days <n>",
    "how far back to look",
    "7",
  );
  define(
    program,
    settings,
    "settings [get|set|reset] [key] [value]",
    "show the settings, or change one",
    "set concurrency 2",
  );
}
