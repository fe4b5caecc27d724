import type { Command } from "commander";
import { collect } from "./define.ts";

/** The flags that describe an agent, for one issue or to be saved. */
export function addAgentOptions(command: Command): Command {
  return command
    .option("--command <line>", "the harness's executable and leading arguments")
    .option("--one-shot <line>", "the command to run in the agent's place while the native setting is off")
    .option("--model <id>", "the model, passed to the harness unchanged")
    .option("--base-url <url>", "a custom endpoint for the model")
    .option("--hosted <key=value>", "a setting of a hosted agent (repeatable)", collect)
    .option("--env <name>", "pass a variable to the agent and the checks (repeatable)", collect)
    .option("--secret <name>", "the same, and redact its value (repeatable)", collect)
    .option("--instructions <file>", "standing instructions for the agent")
    .option("--skill <folder>", "a folder with a SKILL.md (repeatable)", collect)
    .option("--mcp <file>", "a JSON file of MCP servers whose tools the agent gets")
    .option("--home <mode>", "private (the default), preconfigured, or the path of a prepared folder");
}
