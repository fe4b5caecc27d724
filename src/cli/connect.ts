import { type Agent, request } from "node:http";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { TLSSocket } from "node:tls";
import { BulldogClient } from "../client/client.ts";
import type { Transport } from "../client/transport.ts";
import { Home } from "../host/home.ts";
import { VERSION } from "../host/install.ts";
import { ensureLocalServer, findLocalServer, type LocalServer } from "../host/local-server.ts";
import { BulldogError } from "../protocol/errors.ts";
import { count } from "../protocol/text.ts";
import { progress } from "./output.ts";
import { isRemote, remoteServer } from "./remote.ts";

const RESTART_PAUSE_MS = 1000;
const QUIET_MS = 120_000;

/** Loading `fetch` would cost more time than most commands take. */
const transportOver =
  (send: typeof request, agent: Agent | false = false): Transport =>
  (url, { body, headers, ...options }) =>
    new Promise((resolve, reject) => {
      const sent = send(url, {
        ...options,
        headers: { ...headers, ...(agent && { "bulldog-version": VERSION }) },
        agent,
      });
      sent.on("response", (response) => resolve({ status: response.statusCode ?? 0, body: response }));
      sent.on("error", (error) => reject(explainCertificate(error, sent.socket)));
      // A server is never quiet for this long: even an idle stream has a heartbeat.
      if (agent) sent.setTimeout(QUIET_MS, () => sent.destroy(new Error("It has gone silent.")));
      sent.end(body);
    });

function explainCertificate(cause: Error, socket: Socket | null): Error {
  if (!(socket as TLSSocket | null)?.authorizationError) return cause;
  const message = `The server's certificate is not trusted: ${cause.message}. Check BULLDOG_URL, or name its authority's certificate in NODE_EXTRA_CA_CERTS.`;
  return new BulldogError("bad_certificate", message, { cause });
}

async function connectRemote(): Promise<BulldogClient> {
  const server = remoteServer();
  const http = await (server.url.startsWith("https:") ? import("node:https") : import("node:http"));
  return new BulldogClient({ ...server, transport: transportOver(http.request, new http.Agent()) });
}

/** A client of a server that is up already, if there is one. */
export async function connectIfUp(): Promise<BulldogClient | undefined> {
  if (isRemote()) return connectRemote();
  const server = findLocalServer(new Home());
  return server && new BulldogClient({ ...server, transport: transportOver(request) });
}

/** A client of the server at BULLDOG_URL, or else of the local one, which is started whenever it is not up. */
export async function connect(): Promise<BulldogClient> {
  if (isRemote()) return connectRemote();
  const home = new Home();
  const server = await ensureLocalServer(home);
  // A server that cannot start now, because its database is down or its disk is full, is tried again.
  const relocate = (): Promise<LocalServer> => ensureLocalServer(home).catch(() => sleep(RESTART_PAUSE_MS, server));
  const client = new BulldogClient({ ...server, transport: transportOver(request), relocate });
  if (server.started) {
    const { running, queued } = await client.status();
    if (running + queued > 0)
      progress(`Started the server, which is resuming ${count(running + queued, "open issue")}.`);
  }
  return client;
}
