import { BulldogError } from "../protocol/errors.ts";

/** Takes a host as a URL or a Host header has it. Any port will do, so that a forwarded one works. */
export const isLoopback = (host: string): boolean => /^(127(\.\d{1,3}){3}|localhost|\[::1\])(:\d+)?$/i.test(host);

/** The origin of a server that a token may be sent to. `what` names the flag or variable that gave it. */
export function requireSecureUrl(text: string, what: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`)
    throw new BulldogError("bad_usage", `${what}: Expected a URL such as https://bulldog.example.com, with no path.`);
  if (url.protocol === "https:" || isLoopback(url.host)) return url.origin;
  throw new BulldogError(
    "bad_usage",
    `${what}: Plain http would show the token to the network. Use https://${url.host}.`,
  );
}
