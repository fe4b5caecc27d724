import { type Command, Option } from "commander";
import { collect, define } from "./define.ts";

const serving = () => import("../commands/serve.ts");
const runner = () => import("../commands/runner.ts");
const server = () => import("../commands/server.ts");

/** Adds the flags that `resolveExposure` reads. */
function addExposure(command: Command): Command {
  const option = (flags: string, does: string, name: string): Option => new Option(flags, does).env(`BULLDOG_${name}`);
  // Commander would take any value of a switch's variable for a yes, "0" too.
  const isDeclared = /^(1|true)$/i.test(process.env.BULLDOG_BEHIND_PROXY ?? "");
  return command
    .addOption(option("--host <address>", "the address to listen on", "HOST").default("127.0.0.1"))
    .addOption(option("--port <number>", "the port to listen on", "PORT").default("7433"))
    .addOption(option("--public-url <url>", "the https URL that clients use", "PUBLIC_URL"))
    .addOption(option("--tls-cert <file>", "the server's certificate chain, in PEM", "TLS_CERT"))
    .addOption(option("--tls-key <file>", "its private key, in PEM", "TLS_KEY"))
    .option("--behind-proxy", "a proxy in front ends TLS (env: BULLDOG_BEHIND_PROXY=1)", isDeclared);
}

export function addTeam(program: Command): void {
  const serve = define(
    program,
    serving,
    "serve",
    "run one replica of a team server, in the foreground",
    "--database-url postgres://bulldog@localhost/bulldog",
  );
  addExposure(serve.addOption(new Option("--database-url <url>", "PostgreSQL's URL").env("BULLDOG_DATABASE_URL")));
  define(
    program,
    runner,
    "runner",
    "take runs from a team server, in the foreground, with the token in BULLDOG_TOKEN",
    "--connect https://bulldog.example.com --label gpu --capacity 2",
  )
    .addOption(new Option("--connect <url>", "the server's URL").env("BULLDOG_URL").makeOptionMandatory())
    .option("--label <label>", "let `--on runner:LABEL` choose this runner (repeatable)", collect)
    .option("--capacity <runs>", "how many runs it takes at once", "4")
    .option("--name <name>", "what `bulldog runners` calls it (default: the host's name)")
    .option("--health-port <number>", "answer /api/health and /api/ready on this port")
    .option("--health-host <address>", "the address for that port", "127.0.0.1");
  define(program, server, "runners", "list the runners, with their labels and load");
}
