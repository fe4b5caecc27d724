// Who may ask. An agent can reach loopback, and so can any page in the user's browser.
import type { Context as HonoContext, MiddlewareHandler } from "hono";
import { isLoopback } from "../../host/address.ts";
import { VERSION } from "../../host/install.ts";
import type { TokenScope } from "../../protocol/access.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { installCommand } from "../../protocol/place.ts";
import { findSession } from "../../store/company/browser-sessions.ts";
import { findToken, findTokenById, hashSecret } from "../../store/company/tokens.ts";
import { now, type Row } from "../../store/tables.ts";
import { endSessions } from "./browser-sessions.ts";
import type { ApiContext, Route } from "./route.ts";

export interface Caller {
  companyId: string;
  scope: TokenScope;
  /** The token's name and id. The local operator's has neither. */
  name?: string;
  tokenId: string | null;
  /** An operator of the default company, who looks after the server itself. */
  isAdmin: boolean;
  /** Set for a browser, which acts for the token that let it in. */
  session?: Row<"browser_sessions">;
}

declare module "hono" {
  interface ContextVariableMap {
    caller: Caller;
    /** For a stream, which can outlast the token that opened it. */
    isAdmitted(): Promise<boolean>;
  }
}

export const bearerOf = (http: HonoContext): string =>
  /^Bearer (.+)$/.exec(http.req.header("authorization") ?? "")?.[1] ?? "";

/** Refuses a name that was rebound to this machine, and a page from anywhere else, another local port included. */
export function requireOwnOrigin({ publicUrl }: ApiContext): MiddlewareHandler {
  const publicName = publicUrl && new URL(publicUrl).hostname;
  return (http, next) => {
    const { host = "", origin, "x-forwarded-proto": scheme } = http.req.header();
    const isLocal = isLoopback(host);
    if (!isLocal && (host.toLowerCase().replace(/:\d+$/, "") !== publicName || scheme === "http"))
      throw new BulldogError("forbidden", `The server answers only as ${publicUrl ?? "127.0.0.1 or localhost"}.`);
    if (origin !== undefined && ![publicUrl, `https://${host}`, isLocal && `http://${host}`].includes(origin))
      throw new BulldogError("forbidden", "The server takes no request from a page of another origin.");
    return next();
  };
}

/** A form cannot send JSON, and a script of another origin must ask first. */
export const requireJson: MiddlewareHandler = (http, next) => {
  if (!/^application\/json\s*(;|$)/i.test(http.req.header("content-type") ?? ""))
    throw new BulldogError("not_json", "A write needs the header `content-type: application/json`.");
  return next();
};

const releaseOf = (version: string): string => version.split(".", 2).join(".");

/** A CLI on another machine says which version it is. Patch releases work together. */
export const requireSameRelease: MiddlewareHandler = (http, next) => {
  const theirs = http.req.header("bulldog-version") ?? VERSION;
  if (releaseOf(theirs) === releaseOf(VERSION)) return next();
  const message = `The server is Bulldog ${VERSION}, and this is ${theirs}. Run \`${installCommand(VERSION)}\`.`;
  throw new BulldogError("version_mismatch", message);
};

/** Admits a token and a browser's. A one-time code is good for its exchange alone. A team server has no `localToken`. */
export function requireToken(context: ApiContext, localToken: string | undefined): MiddlewareHandler {
  const { db, companyId } = context;
  const localHash = localToken && hashSecret(localToken);
  const local: Caller | undefined = localToken
    ? { companyId, scope: "operator", tokenId: null, isAdmin: true }
    : undefined;

  async function identify(bearer: string, kind: "code" | "token"): Promise<Caller | undefined> {
    if (hashSecret(bearer) === localHash) return local;
    const own = await findToken(db, bearer);
    const session = own ? undefined : await findSession(db, bearer);
    if (session && session.expires_at <= now()) return void (await endSessions(context));
    if (!own && session?.kind !== kind) return undefined;
    if (session?.token_id === null) return local && { ...local, session };
    const token = session?.token_id ? await findTokenById(db, session.token_id) : own;
    const isAdmin = token?.companyId === companyId && token.scope === "operator";
    return (
      token && { companyId: token.companyId, scope: token.scope, name: token.name, tokenId: token.id, isAdmin, session }
    );
  }

  return async (http, next) => {
    const find = identify.bind(null, bearerOf(http), http.req.path === "/api/browser-tokens" ? "code" : "token");
    const caller = await find();
    if (!caller) {
      const message = `The bearer token is missing, unknown or revoked. \`bulldog token${local ? "` prints" : " create` makes"} one, and \`bulldog open\` gives a browser one.`;
      throw new BulldogError("unauthorized", message);
    }
    http.set("caller", caller);
    http.set("isAdmitted", async () => Boolean(await find()));
    return next();
  };
}

export function requireScope({ method, needs, localOnly }: Route, caller: Caller, isTeam: boolean): void {
  const refuse = (message: string): never => {
    throw new BulldogError("forbidden", message);
  };
  if (caller.scope === "runner") refuse("A runner's token only connects a runner. Use an operator's or a viewer's.");
  if (localOnly && isTeam) refuse("A team server has no repository or shell of yours. Do this with the CLI.");
  if (needs === "admin" && !caller.isAdmin) refuse("This takes the token of an operator of the default company.");
  if (caller.scope === "viewer" && (needs ?? (method === "get" ? "viewer" : "operator")) !== "viewer")
    refuse("A viewer's token can only look. This takes an operator's.");
}
