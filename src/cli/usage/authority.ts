import type { Command } from "commander";
import { define } from "./define.ts";

const authority = () => import("../commands/authority.ts");

export function addAuthority(program: Command): void {
  define(
    program,
    authority,
    "move <issue> <status> [message]",
    "set an issue's status on your own word",
    "k3f9x2 backlog",
  );
  define(
    program,
    authority,
    "contract <issue> [file]",
    "print what done means for an issue, or revise it from a file",
    "k3f9x2 contract.json",
  );
  define(program, authority, "reassess <issue>", "judge the latest result again, under the current contract", "k3f9x2");
  define(
    program,
    authority,
    "requests <issue>",
    "list the agent's requests for help, and where each was sent",
    "k3f9x2",
  );
  define(program, authority, "activity <issue>", "print who did what to an issue", "k3f9x2");
  define(
    program,
    authority,
    "observed",
    "compare the decisions that were only observed with what exit 0 would have implied",
  );
}
