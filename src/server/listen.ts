// Where a team server listens. Off loopback, tokens travel only under TLS: its own, or a declared proxy's.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { type AddressInfo, isIPv6 } from "node:net";
import { createSecureContext } from "node:tls";
import { isLoopback, requireSecureUrl } from "../host/address.ts";
import { BulldogError } from "../protocol/errors.ts";

/** Longer than load balancers keep an idle connection, so that none sends a request into one that is closing. */
const KEEP_ALIVE_MS = 620_000;

export interface ExposureFlags {
  host?: string;
  port?: string | number;
  publicUrl?: string;
  tlsCert?: string;
  tlsKey?: string;
  behindProxy?: boolean;
}

export interface Exposure {
  host: string;
  port: number;
  /** The origin by which clients reach the server, if that is not its own loopback address. */
  publicUrl?: string;
  tls?: { cert: Buffer; key: Buffer };
}

const inUrl = (host: string): string => (isIPv6(host) ? `[${host}]` : host);

function refuse(message: string, cause?: unknown): never {
  throw new BulldogError("bad_usage", message, { cause });
}

function readTls({ tlsCert, tlsKey }: ExposureFlags): Exposure["tls"] {
  if (!tlsCert && !tlsKey) return undefined;
  if (!tlsCert || !tlsKey) refuse("Give --tls-cert and --tls-key together.");
  try {
    const tls = { cert: readFileSync(tlsCert), key: readFileSync(tlsKey) };
    createSecureContext(tls);
    return tls;
  } catch (cause) {
    refuse(`--tls-cert and --tls-key must be a certificate and its key, in PEM: ${(cause as Error).message}`, cause);
  }
}

export function resolveExposure(flags: ExposureFlags): Exposure {
  const host = flags.host || "127.0.0.1";
  const port = Number(/^\d+$/.exec(String(flags.port ?? 7433))?.[0]);
  if (!(port <= 65_535)) refuse("--port: Expected a number from 0 to 65535.");
  const tls = readTls(flags);
  const publicUrl = flags.publicUrl ? requireSecureUrl(flags.publicUrl, "--public-url") : undefined;
  if (isLoopback(inUrl(host))) return { host, port, publicUrl, tls };
  if (!tls && !flags.behindProxy)
    refuse(`Listening on ${host} needs TLS. Give --tls-cert and --tls-key, or --behind-proxy if a proxy ends TLS.`);
  if (!publicUrl?.startsWith("https:"))
    refuse(`Listening on ${host} needs --public-url, the https URL that clients use.`);
  return { host, port, publicUrl, tls };
}

export function createListener({ tls }: Exposure): Server {
  return Object.assign(tls ? createTlsServer(tls) : createServer(), { keepAliveTimeout: KEEP_ALIVE_MS });
}

/** Resolves with the URL by which clients reach the server. */
export async function listenOn(server: Server, { host, port, publicUrl, tls }: Exposure): Promise<string> {
  await once(server.listen(port, host), "listening").catch((cause: Error) =>
    refuse(`The server cannot listen: ${cause.message}. Choose another --host or --port.`, cause),
  );
  return publicUrl ?? `${tls ? "https" : "http"}://${inUrl(host)}:${(server.address() as AddressInfo).port}`;
}
