import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { BulldogClient } from "../client/client.ts";
import type { Transport } from "../client/transport.ts";
import { Home } from "../host/home.ts";
import { ensureLocalServer, type LocalServer } from "../host/local-server.ts";
import { count } from "../protocol/text.ts";
import { progress } from "./output.ts";

const RESTART_PAUSE_MS = 1000;

/** Loading `fetch` would cost more time than most commands take. */
const transport: Transport = (url, { body, ...options }) =>
  new Promise((resolve, reject) => {
    request(url, { ...options, agent: false }, (response) =>
      resolve({ status: response.statusCode ?? 0, body: response }),
    )
      .on("error", reject)
      .end(body);
  });

/** A client of the local server, which is started if it is not up, and again if it dies under a live stream. */
export async function connect(): Promise<BulldogClient> {
  const home = new Home();
  const server = await ensureLocalServer(home);
  // A server that cannot start now, because its database is down or its disk is full, is tried again.
  const relocate = (): Promise<LocalServer> => ensureLocalServer(home).catch(() => sleep(RESTART_PAUSE_MS, server));
  const client = new BulldogClient({ ...server, transport, relocate });
  if (server.started) {
    const { running, queued } = await client.status();
    if (running + queued > 0)
      progress(`Started the server, which is resuming ${count(running + queued, "open issue")}.`);
  }
  return client;
}
