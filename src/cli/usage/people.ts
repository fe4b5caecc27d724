import type { Command } from "commander";
import { DETACH, define } from "./define.ts";

const notes = () => import("../commands/notes.ts");
const people = () => import("../commands/people.ts");

export function addPeople(program: Command): void {
  define(
    program,
    people,
    "say <issue> <text...>",
    "send the agent a message, in this turn if it can take one",
    'k3f9x2 "Keep the public API as it is"',
  );
  define(
    program,
    people,
    "interrupt <issue> [text...]",
    "end the agent's turn and tell it what to do instead",
    'k3f9x2 "Stop; the bug is in parse.js"',
  );
  define(program, people, "answer <issue> [answer...]", "answer a question or a permission request", "k3f9x2 allow")
    .option("--request <id>", "the request to answer, by the start of its id")
    .option("--as <name>", "who you are, for a request that is addressed to someone")
    .option("--detach", DETACH);
  define(
    program,
    notes,
    "notes <issue> [name]",
    "list comments, documents and deliverables, or print one",
    "k3f9x2 plan",
  );
}
