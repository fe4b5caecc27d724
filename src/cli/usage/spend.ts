import type { Command } from "commander";
import { addAgentOptions } from "./agent.ts";
import { collect, declare, define } from "./define.ts";

const agents = (): Promise<typeof import("../commands/agents.ts")> => import("../commands/agents.ts");
const spend = (): Promise<typeof import("../commands/spend.ts")> => import("../commands/spend.ts");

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
    "agent add night --agent codex",
  );
  const add = define(agent, "add", {
    usage: "add <name>",
    does: "save an agent",
    example: "agent add night --agent codex --daily-tokens 20M",
    from: agents,
  });
  const set = define(agent, "set", {
    usage: "set <name>",
    does: "change what the flags name, and keep the rest",
    example: "agent set night --concurrency 2",
    from: agents,
  });
  [add, set].forEach(addProfileOptions);
  define(agent, "ls", { usage: "ls", does: "list saved agents", example: "agent ls", from: agents }).alias("list");
  const acts = { pause: "start none of its runs", resume: "let it run again", rm: "forget an agent" };
  for (const name of ["pause", "resume", "rm"] as const)
    define(agent, name, { usage: `${name} <name>`, does: acts[name], example: `agent ${name} night`, from: agents });
}

export function addSpend(program: Command): void {
  addAgents(program);
  define(program, "usage", {
    usage: "usage",
    does: "show tokens, cost and time by day and agent",
    example: "usage --days 30",
    from: spend,
  }).option("--days <n>", "how far back to look", "7");
  define(program, "settings", {
    usage: "settings [get|set|reset] [key] [value]",
    does: "show the settings, or change one",
    example: "settings set concurrency 2",
    from: spend,
  });
}
