import type { Command } from "commander";
import { collect, declare, define } from "./define.ts";

const environments = () => import("../commands/env.ts");

export function addEnvironments(program: Command): void {
  const env = declare(program, "env", "manage the places where runs can go with --on", "add box ssh://me@box");
  define(
    env,
    environments,
    "add <name> <target>",
    "save an environment: ssh://[user@]host[:port], or daytona",
    "box ssh://me@box --set node=/opt/node/bin/node",
  ).option("--set <key=value>", "a setting of that kind of environment (repeatable)", collect);
  define(env, environments, "ls", "list the environments");
  define(env, environments, "rm <name>", "forget an environment", "box");
  define(
    env,
    environments,
    "probe [place]",
    "record the OS, architecture, libc, Node, sandbox and harnesses of any value of --on",
    "ssh://me@box",
  );
}
