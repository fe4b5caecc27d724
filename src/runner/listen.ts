// The runner's listening mode, for a place that the server dials into. The link is the same, over a tunnel.
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import type { Duplex } from "node:stream";
import { WebSocketServer } from "ws";
import { tunnelEnd } from "../host/tunnel.ts";
import { deferred } from "../protocol/deferred.ts";

/**
 * Listens on loopback, where an ingress delivers. Gives a function that waits for the server's next stream.
 * A peer without the key learns nothing, and does not disturb the stream in use.
 */
export async function listenForServer(port: number, key: string): Promise<() => Promise<Duplex>> {
  let latest: Duplex | undefined;
  let taken: Duplex | undefined;
  let arrival = deferred();
  const admit = (stream: Duplex): void => {
    // The server dials again only once it has given up on its last stream.
    latest?.destroy();
    latest = stream.on("error", () => {});
    arrival.resolve();
    arrival = deferred();
  };
  await once(new WebSocketServer({ host: "127.0.0.1", port }).on("connection", tunnelEnd(key, admit)), "listening");
  return async () => {
    while (!latest || latest === taken || latest.destroyed) await arrival.promise;
    taken = latest;
    return latest;
  };
}

/** The key stays in memory alone: an agent that shares this account could read a file or a variable. */
export function takeKey(file: string): string {
  const key = readFileSync(file, "utf8");
  rmSync(file);
  return key;
}
