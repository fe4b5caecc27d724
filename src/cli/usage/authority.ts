import type { Command } from "commander";
import { define } from "./define.ts";

export function addAuthority(program: Command): void {
  const from = (): Promise<typeof import("../commands/authority.ts")> => import("../commands/authority.ts");
  define(program, "move", {
    usage: "move <issue> <status> [message]",
    does: "set an issue's status on your own word",
    example: "move k3f9x2 backlog",
    from,
  });
  define(program, "contract", {
    usage: "contract <issue> [file]",
    does: "print what done means for an issue, or revise it from a file",
    example: "contract k3f9x2 contract.json",
    from,
  });
  define(program, "reassess", {
    usage: "reassess <issue>",
    does: "judge the latest result again, under the current contract",
    example: "reassess k3f9x2",
    from,
  });
  define(program, "requests", {
    usage: "requests <issue>",
    does: "list the agent's requests for help, and where each was sent",
    example: "requests k3f9x2",
    from,
  });
  define(program, "activity", {
    usage: "activity <issue>",
    does: "print who did what to an issue",
    example: "activity k3f9x2",
    from,
  });
  define(program, "observed", {
    usage: "observed",
    does: "compare the decisions that were only observed with what exit 0 would have implied",
    example: "observed",
    from,
  });
}
