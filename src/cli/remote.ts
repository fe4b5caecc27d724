// The CLI as the client of a server that it does not run.
import type { ServerAddress } from "../client/connection.ts";
import { requireSecureUrl } from "../host/address.ts";
import { BulldogError } from "../protocol/errors.ts";

export const isRemote = (): boolean => Boolean(process.env.BULLDOG_URL);

/** `which` says what token is wanted, for the error. */
export function readToken(which: string): string {
  const token = process.env.BULLDOG_TOKEN?.trim() ?? "";
  if (/^[!-~]+$/.test(token)) return token;
  throw new BulldogError("bad_usage", `Set BULLDOG_TOKEN to a token ${which}.`);
}

export function remoteServer(): ServerAddress {
  const url = requireSecureUrl(process.env.BULLDOG_URL ?? "", "BULLDOG_URL");
  return { url, token: readToken(`for ${url}. \`bulldog token create\` makes one`) };
}

export function requireLocal(command: string): void {
  if (!isRemote()) return;
  const message = `\`bulldog ${command}\` is for this machine's own server, and BULLDOG_URL names another. Unset it first.`;
  throw new BulldogError("bad_usage", message);
}
