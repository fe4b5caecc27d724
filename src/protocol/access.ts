// Companies, and the tokens that act for them.
import * as z from "zod";
import { personName } from "./contract.ts";

export const tokenScope = z.enum(["operator", "viewer", "runner"]);
export type TokenScope = z.infer<typeof tokenScope>;

/** Only the server's own operator may name a company. The default is the caller's. */
export const inCompany = z.strictObject({ company: z.string().optional() });

export const newToken = inCompany.extend({ name: personName, scope: tokenScope });
export type NewToken = z.infer<typeof newToken>;

export const newCompany = z.strictObject({
  name: z.string().regex(/^[a-z0-9][a-z0-9_-]{0,62}$/, "Expected up to 63 lower-case letters, digits, - and _"),
});

export interface CompanyView {
  id: string;
  name: string;
  createdAt: string;
}

export interface TokenView {
  id: string;
  companyId: string;
  name: string;
  scope: TokenScope;
  createdAt: string;
  revokedAt: string | null;
}
