import { type Command, Option } from "commander";
import { declare, define } from "./define.ts";

const from = (): Promise<typeof import("../commands/access.ts")> => import("../commands/access.ts");
const database = (does: string): Option => new Option("--database-url <url>", does).env("BULLDOG_DATABASE_URL");
const DIRECT = "work on this PostgreSQL database, with no server and no token";

function addTokens(program: Command): void {
  const token = define(program, "token", {
    usage: "token",
    does: "print the local operator token for the HTTP API, or manage named tokens",
    example: "token",
    from: () => import("../commands/server.ts"),
  }).hook("preSubcommand", (parent, child) => void child.setOptionValue("json", parent.opts().json));
  const commands = [
    define(token, "createToken", {
      usage: "create <name>",
      does: "make a token, and print it this once",
      example: "token create dashboard --scope viewer",
      from,
    }).option("--scope <scope>", "operator, viewer or runner", "operator"),
    define(token, "listTokens", { usage: "list", does: "list tokens", example: "token list", from }).alias("ls"),
    define(token, "revokeToken", {
      usage: "revoke <name>",
      does: "end a token, with its streams, browser sessions and runners",
      example: "token revoke dashboard",
      from,
    }),
  ];
  for (const each of commands)
    each.option("--company <name>", "another company than your own").addOption(database(DIRECT));
}

export function addAccess(program: Command): void {
  addTokens(program);
  const company = declare(program, "company", "keep teams apart on one server", "company create acme");
  const commands = [
    define(company, "createCompany", {
      usage: "create <name>",
      does: "make a company",
      example: "company create acme",
      from,
    }),
    define(company, "listCompanies", { usage: "list", does: "list companies", example: "company list", from }).alias(
      "ls",
    ),
  ];
  for (const each of commands) each.addOption(database(DIRECT));
  define(program, "copy", {
    usage: "copy",
    does: "copy this machine's history into a team server's database",
    example: "copy --database-url postgres://bulldog@db.example.com/bulldog",
    from: () => import("../commands/copy.ts"),
  })
    .addOption(database("the PostgreSQL database to copy to").makeOptionMandatory())
    .option("--company <name>", "the company that takes it, which is made if need be", "default");
}
