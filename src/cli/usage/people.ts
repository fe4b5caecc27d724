import type { Command } from "commander";
import { DETACH, define } from "./define.ts";

export function addPeople(program: Command): void {
  const from = (): Promise<typeof import("../commands/people.ts")> => import("../commands/people.ts");
  define(program, "say", {
    usage: "say <issue> <text...>",
    does: "send the agent a message, in this turn if it can take one",
    example: 'say k3f9x2 "Keep the public API as it is"',
    from,
  });
  define(program, "interrupt", {
    usage: "interrupt <issue> [text...]",
    does: "end the agent's turn and tell it what to do instead",
    example: 'interrupt k3f9x2 "Stop; the bug is in parse.js"',
    from,
  });
  define(program, "answer", {
    usage: "answer <issue> [answer...]",
    does: "answer a question or a permission request",
    example: "answer k3f9x2 allow",
    from,
  })
    .option("--request <id>", "the request to answer, by the start of its id")
    .option("--as <name>", "who you are, for a request that is addressed to someone")
    .option("--detach", DETACH);
  define(program, "notes", {
    usage: "notes <issue> [name]",
    does: "list comments, documents and deliverables, or print one",
    example: "notes k3f9x2 plan",
    from,
  });
}
