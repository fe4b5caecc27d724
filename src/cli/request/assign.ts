// Turns --instructions, --skill, --mcp and --home into what an agent is assigned.
import { hash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import which from "which";
import * as z from "zod";
import { requirePrepared } from "../../drivers/home/open.ts";
import { homeProfile } from "../../drivers/home/profiles.ts";
import { type Assigned, assigned, httpServer, type McpServer, stdioServer } from "../../protocol/assigned.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { describeInvalid } from "../../protocol/invalid.ts";
import { parseFlags } from "../flags.ts";
import { readJsonFile, readText } from "./files.ts";

export interface AssignFlags {
  instructions?: string;
  skill?: string[];
  mcp?: string;
  home?: string;
}

/** The form that most MCP clients read. `type` follows from the other fields. */
const serverFile = z.object({
  mcpServers: z.record(
    z.string(),
    z.looseObject({
      type: z.enum(["stdio", "http", "streamable-http"]).optional(),
      command: z.string().optional(),
      args: z.array(z.string()).optional(),
      sha256: z.string().optional(),
    }),
  ),
});

function readServers(file: string): McpServer[] {
  const { mcpServers } = readJsonFile(serverFile, "--mcp", file);
  const beside = (path: string): string => resolve(dirname(file), path);
  return Object.entries(mcpServers).map(([name, { type, ...given }]) => {
    const refuse = (problem: string): never => {
      throw new BulldogError("bad_config", `${file}: the server ${name}: ${problem}`);
    };
    const pin = (program: string): object => {
      const found = which.sync(program.includes("/") ? beside(program) : program, { nothrow: true });
      const command = resolve(found ?? refuse(`${program} is not a program here.`));
      const sha256 = hash("sha256", readFileSync(command));
      if (given.sha256 && given.sha256.replace(/^sha256:/, "").toLowerCase() !== sha256)
        refuse(`${command} has the SHA-256 ${sha256}, which is not the pinned one.`);
      return { ...given, name, command, sha256, cwd: beside(typeof given.cwd === "string" ? given.cwd : ".") };
    };
    const { data, error } = given.command
      ? stdioServer.safeParse(pin(given.command))
      : httpServer.safeParse({ ...given, name });
    return error ? refuse(describeInvalid(error)) : data;
  });
}

function findSkill(path: string): string {
  const folder = resolve(path.replace(/(^|\/)SKILL\.md$/, "$1"));
  if (existsSync(join(folder, "SKILL.md"))) return folder;
  throw new BulldogError("bad_usage", `--skill: ${path} is not a folder with a SKILL.md.`);
}

/** What the flags leave out comes from `old`. An empty value takes an assignment away. */
export function assign(harness: string, flags: AssignFlags, old: Assigned = {}): Assigned {
  const { instructions, skill, mcp } = flags;
  const chosen = flags.home ?? old.home;
  const home = chosen === "private" || chosen === "" ? undefined : chosen;
  if (home && !homeProfile(harness))
    throw new BulldogError("bad_usage", `--home needs a harness whose home Bulldog knows, and ${harness} is not one.`);
  const result = parseFlags(assigned, {
    instructions:
      instructions === undefined
        ? old.instructions
        : (instructions && readText("--instructions", instructions).trim()) || undefined,
    skills: skill ? [...new Set(skill.filter(Boolean).map(findSkill))] : old.skills,
    mcpServers: mcp === undefined ? old.mcpServers : mcp ? readServers(mcp) : undefined,
    home,
  });
  if (home?.startsWith("/")) requirePrepared(home);
  return result;
}
