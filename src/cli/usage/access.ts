import { type Command, Option } from "commander";
import { declare, define } from "./define.ts";

const server = () => import("../commands/server.ts");
const copy = () => import("../commands/copy.ts");
const tokens = async () => (await import("../commands/access.ts")).tokens;
const companies = async () => (await import("../commands/access.ts")).companies;

const database = (does: string): Option => new Option("--database-url <url>", does).env("BULLDOG_DATABASE_URL");
const DIRECT = "work on this PostgreSQL database, with no server and no token";

function addTokens(program: Command): void {
  const token = define(
    program,
    server,
    "token",
    "print the local operator token for the HTTP API, or manage named tokens",
  ).hook("preSubcommand", (parent, child) => void child.setOptionValue("json", parent.opts().json));
  const commands = [
    define(token, tokens, "create <name>", "make a token, and print it this once", "dashboard --scope viewer").option(
      "--scope <scope>",
      "operator, viewer or runner",
      "operator",
    ),
    define(token, tokens, "list", "list tokens").alias("ls"),
    define(token, tokens, "revoke <name>", "end a token, with its streams, browser sessions and runners", "dashboard"),
  ];
  for (const each of commands)
    each.option("--company <name>", "another company than your own").addOption(database(DIRECT));
}

export function addAccess(program: Command): void {
  addTokens(program);
  const company = declare(program, "company", "keep teams apart on one server", "create acme");
  const commands = [
    define(company, companies, "create <name>", "make a company", "acme"),
    define(company, companies, "list", "list companies").alias("ls"),
  ];
  for (const each of commands) each.addOption(database(DIRECT));
  define(
    program,
    copy,
    "copy",
    "copy this machine's history into a team server's database",
    "--database-url postgres://bulldog@db.example.com/bulldog",
  )
    .addOption(database("the PostgreSQL database to copy to").makeOptionMandatory())
    .option("--company <name>", "the company that takes it, which is made if need be", "default");
}
