// Who may ask. An agent can reach loopback, and so can any page in the user's browser.
import { createHash, timingSafeEqual } from "node:crypto";
import type { Context as HonoContext, MiddlewareHandler } from "hono";
import type { Home } from "../../host/home.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { findGrant } from "../browser-sessions.ts";

declare module "hono" {
  interface ContextVariableMap {
    /** For a stream, which can outlast the token that opened it. */
    isAdmitted(): boolean;
  }
}

/** Any port will do, so that the console works through a forwarded one. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

const hash = (text: string): Buffer => createHash("sha256").update(text).digest();

export const bearerOf = (http: HonoContext): string =>
  /^Bearer (.+)$/.exec(http.req.header("authorization") ?? "")?.[1] ?? "";

/** Refuses a name that was rebound to this machine, and a page from anywhere else, another local port included. */
export const requireOwnOrigin: MiddlewareHandler = (http, next) => {
  const { host = "", origin } = http.req.header();
  if (!LOOPBACK_HOST.test(host))
    throw new BulldogError("forbidden", "The server answers only as 127.0.0.1 or localhost.");
  if (origin !== undefined && origin !== `http://${host}`)
    throw new BulldogError("forbidden", "The server takes no request from a page of another origin.");
  return next();
};

/** A form cannot send JSON, and a script of another origin must ask first. */
export const requireJson: MiddlewareHandler = (http, next) => {
  if (!/^application\/json\s*(;|$)/i.test(http.req.header("content-type") ?? ""))
    throw new BulldogError("not_json", "A write needs the header `content-type: application/json`.");
  return next();
};

/** Admits the operator's token and a browser's. A one-time code is good for its exchange alone. */
export function requireToken(home: Home, operatorToken: string): MiddlewareHandler {
  const expected = hash(operatorToken);
  return (http, next) => {
    const bearer = bearerOf(http);
    const kind = http.req.path === "/api/browser-tokens" ? "code" : "token";
    const isAdmitted = (): boolean => timingSafeEqual(hash(bearer), expected) || Boolean(findGrant(home, kind, bearer));
    http.set("isAdmitted", isAdmitted);
    if (isAdmitted()) return next();
    throw new BulldogError(
      "unauthorized",
      "A bearer token is needed. `bulldog token` prints it, and `bulldog open` gives a browser one.",
    );
  };
}
