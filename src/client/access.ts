import type { CompanyView, NewToken, TokenView } from "../protocol/access.ts";
import type { BrowserSession, Shell } from "../protocol/console.ts";
import { Connection } from "./connection.ts";

/** The part of the client that is about who may ask. Only an operator of the default company may name a `company`. */
export class AccessClient extends Connection {
  listCompanies(): Promise<CompanyView[]> {
    return this.json("/companies");
  }

  createCompany(name: string): Promise<CompanyView> {
    return this.json("/companies", { name });
  }

  listTokens(company?: string): Promise<TokenView[]> {
    return this.json(`/tokens${company ? `?company=${encodeURIComponent(company)}` : ""}`);
  }

  /** This is the only time that the secret, `token`, can be had. */
  createToken(token: NewToken): Promise<TokenView & { token: string }> {
    return this.json("/tokens", token);
  }

  revokeToken(name: string, company?: string): Promise<TokenView> {
    return this.json(`/tokens/${encodeURIComponent(name)}/revoke`, { company });
  }

  createBrowserCode(shell: Shell): Promise<{ code: string }> {
    return this.json("/browser-codes", shell);
  }

  /** For a client whose `token` is a one-time code. */
  exchangeCode(): Promise<{ token: string; expiresAt: string }> {
    return this.json("/browser-tokens", {});
  }

  browserSession(): Promise<BrowserSession> {
    return this.json("/browser-session");
  }

  async endBrowserSession(): Promise<void> {
    await this.json("/browser-session/end", {});
  }
}
