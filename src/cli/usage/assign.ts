import type { Command } from "commander";
import { collect } from "./define.ts";

export function addAssignOptions(command: Command): Command {
  return command
    .option("--instructions <file>", "standing instructions for the agent")
    .option("--skill <folder>", "a folder with a SKILL.md (repeatable)", collect)
    .option("--mcp <file>", "a JSON file of MCP servers whose tools the agent gets")
    .option("--home <mode>", "private (the default), preconfigured, or the path of a prepared folder");
}
