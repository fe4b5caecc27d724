import type { Command } from "commander";
import { collect, declare, define } from "./define.ts";

export function addEnvironments(program: Command): void {
  const env = declare(program, "env", "manage the places where runs can go with --on", "env add box ssh://me@box");
  const from = () => import("../commands/env.ts");
  define(env, "add", {
    usage: "add <name> <target>",
    does: "save an environment: ssh://[user@]host[:port], or daytona",
    example: "env add box ssh://me@box --set node=/opt/node/bin/node",
    from,
  }).option("--set <key=value>", "a setting of that kind of environment (repeatable)", collect);
  define(env, "ls", { usage: "ls", does: "list the environments", example: "env ls", from });
  define(env, "rm", { usage: "rm <name>", does: "forget an environment", example: "env rm box", from });
  define(env, "probe", {
    usage: "probe [place]",
    does: "record the OS, architecture, libc, Node, sandbox and harnesses of any value of --on",
    example: "env probe ssh://me@box",
    from,
  });
}
