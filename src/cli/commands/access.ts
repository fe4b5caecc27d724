import type { Command } from "commander";
import type { AccessClient } from "../../client/access.ts";
import { newCompany, newToken, type TokenScope } from "../../protocol/access.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { describeInvalid } from "../../protocol/invalid.ts";
import { connect } from "../connect.ts";
import { type CommonOptions, print, printTable, progress } from "../output.ts";
import { isRemote } from "../remote.ts";

type Options = CommonOptions & { company?: string; databaseUrl?: string };
type Keeper = Pick<AccessClient, "createCompany" | "listCompanies" | "createToken" | "listTokens" | "revokeToken">;

/** Whoever has the database's password needs no token, which is how a new server gets its first. */
async function ask<T>(command: Command, work: (keeper: Keeper) => Promise<T>): Promise<T> {
  const url = command.opts<Options>().databaseUrl;
  if (!url || (isRemote() && command.getOptionValueSource("databaseUrl") === "env")) return work(await connect());
  const [{ openTeamDatabase }, companies, store] = await Promise.all([
    import("../../store/database.ts"),
    import("../../store/company/companies.ts"),
    import("../../store/company/tokens.ts"),
  ]);
  const db = await openTeamDatabase(url);
  const idOf = async (company = "default"): Promise<string> => (await companies.findCompany(db, company)).id;
  try {
    await companies.ensureDefaultCompany(db);
    return await work({
      createCompany: (name) => companies.createCompany(db, name),
      listCompanies: () => companies.listCompanies(db),
      createToken: async (token) => store.createToken(db, await idOf(token.company), token),
      listTokens: async (company) => store.listTokens(db, await idOf(company)),
      revokeToken: async (name, company) => store.revokeToken(db, await idOf(company), name),
    });
  } finally {
    await db.destroy();
  }
}

async function createCompany(name: string, options: Options, command: Command): Promise<void> {
  const { error } = newCompany.safeParse({ name });
  if (error) throw new BulldogError("bad_usage", `${describeInvalid(error)}.`);
  const company = await ask(command, (keeper) => keeper.createCompany(name));
  print(options, company, `Made ${name}. Give it a token: bulldog token create NAME --company ${name}`);
}

async function listCompanies(options: Options, command: Command): Promise<void> {
  const all = await ask(command, (keeper) => keeper.listCompanies());
  const rows = all.map(({ name, createdAt }) => [name, createdAt]);
  printTable(options, all, ["COMPANY", "CREATED"], rows);
}

async function createToken(name: string, options: Options & { scope: TokenScope }, command: Command): Promise<void> {
  const { data, error } = newToken.safeParse({ name, scope: options.scope, company: options.company });
  if (error) throw new BulldogError("bad_usage", `${describeInvalid(error)}.`);
  const made = await ask(command, (keeper) => keeper.createToken(data));
  print(options, made, made.token);
  progress(`Keep this ${made.scope} token now. It cannot be shown again.`);
}

async function listTokens(options: Options, command: Command): Promise<void> {
  const all = await ask(command, (keeper) => keeper.listTokens(options.company));
  const rows = all.map(({ name, scope, createdAt, revokedAt }) => [name, scope, createdAt, revokedAt ?? ""]);
  const none = "No named tokens yet. Make one with `bulldog token create NAME`.";
  printTable(options, all, ["TOKEN", "SCOPE", "CREATED", "REVOKED"], rows, none);
}

async function revokeToken(name: string, options: Options, command: Command): Promise<void> {
  const token = await ask(command, (keeper) => keeper.revokeToken(name, options.company));
  print(options, token, `Revoked ${token.name}.`);
}

export const companies = { create: createCompany, list: listCompanies };
export const tokens = { create: createToken, list: listTokens, revoke: revokeToken };
