import { inCompany, newCompany, newToken } from "../../protocol/access.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { createCompany, findCompany, listCompanies } from "../../store/company/companies.ts";
import { createToken, listTokens, revokeToken } from "../../store/company/tokens.ts";
import { type Call, type Route, route } from "./route.ts";

async function companyOf({ db, caller, input }: Call<{ company?: string }>): Promise<string> {
  // Or a session that lasts a day could make itself a token that never expires.
  if (caller.session) throw new BulldogError("forbidden", "A browser cannot manage tokens. Use `bulldog token`.");
  if (input.company === undefined) return caller.companyId;
  if (caller.isAdmin) return (await findCompany(db, input.company)).id;
  throw new BulldogError("forbidden", "Only an operator of the default company may name a company.");
}

export const accessRoutes: Route[] = [
  route({
    method: "get",
    path: "/companies",
    summary: "List companies",
    needs: "admin",
    handle: ({ db }) => listCompanies(db),
  }),
  route({
    method: "post",
    path: "/companies",
    summary: "Make a company",
    needs: "admin",
    input: newCompany,
    handle: async ({ db, input, http }) => http.json(await createCompany(db, input.name), 201),
  }),
  route({
    method: "get",
    path: "/tokens",
    summary: "List a company's tokens, without their secrets",
    needs: "operator",
    input: inCompany,
    handle: async (call) => listTokens(call.db, await companyOf(call)),
  }),
  route({
    method: "post",
    path: "/tokens",
    summary: "Make a token. Only this answer has its secret",
    input: newToken,
    handle: async (call) => call.http.json(await createToken(call.db, await companyOf(call), call.input), 201),
  }),
  route({
    method: "post",
    path: "/tokens/:id/revoke",
    summary: "Revoke a token, by name or id, and end its streams, browser sessions and runner links",
    input: inCompany,
    handle: async (call) => revokeToken(call.db, await companyOf(call), call.id),
  }),
];
