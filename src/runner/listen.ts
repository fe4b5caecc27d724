// For a runner that the server reaches through someone else's ingress: the link is carried in a tunnel.
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import type { Duplex } from "node:stream";
import { WebSocketServer } from "ws";
import { tunnelEnd } from "../host/tunnel.ts";
import { createInlet } from "./inlet.ts";

/**
 * Listens on loopback, where an ingress delivers. Gives a function that waits for the server's next stream.
 * A peer without the key learns nothing, and does not disturb the stream in use.
 */
export async function listenForServer(port: number, key: string): Promise<() => Promise<Duplex>> {
  const { admit, accept } = createInlet();
  await once(new WebSocketServer({ host: "127.0.0.1", port }).on("connection", tunnelEnd(key, admit)), "listening");
  return accept;
}

/** The key stays in memory alone: an agent that shares this account could read a file or a variable. */
export function takeKey(file: string): string {
  const key = readFileSync(file, "utf8");
  rmSync(file);
  return key;
}
