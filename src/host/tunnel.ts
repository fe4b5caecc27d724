// A private byte stream inside a WebSocket that others carry, between two ends that hold the same key.
import { once } from "node:events";
import type { Duplex } from "node:stream";
import { connect, createServer, type Server } from "node:tls";
import { createWebSocketStream, type WebSocket } from "ws";
import { keepAlive } from "./heartbeat.ts";

/**
 * TLS with a pre-shared key: each end proves that it holds the key, and shows nothing that could be used again.
 * Version 1.3 is left out because it lets a server answer with a certificate instead.
 */
const PSK_ONLY = { ciphers: "ECDHE-PSK-CHACHA20-POLY1305", maxVersion: "TLSv1.2" } as const;
export const HANDSHAKE_MS = 10_000;

function bytesOf(socket: WebSocket): Duplex {
  keepAlive(socket);
  const stream = createWebSocketStream(socket);
  // The stream only ends when its socket drops, and TLS above it has to close.
  socket.once("close", () => stream.destroy());
  return stream.on("error", () => {});
}

/** The dialling end. Rejects, having sent nothing of use, unless the peer proves that it holds `key`. */
export async function enterTunnel(socket: WebSocket, key: string): Promise<Duplex> {
  const stream = connect({
    ...PSK_ONLY,
    socket: bytesOf(socket),
    pskCallback: () => ({ identity: "bulldog", psk: Buffer.from(key) }),
    checkServerIdentity: () => undefined,
  });
  stream.on("error", () => {}).once("close", () => socket.terminate());
  await once(stream, "secureConnect", { signal: AbortSignal.timeout(HANDSHAKE_MS) });
  return stream;
}

/** The listening end. Gives a function that takes any socket; `admit` gets only those that prove to hold `key`. */
export function tunnelEnd(key: string, admit: (stream: Duplex) => void): (socket: WebSocket) => void {
  const options = { ...PSK_ONLY, handshakeTimeout: HANDSHAKE_MS, pskCallback: () => Buffer.from(key) };
  const server: Server = createServer(options, admit).on("tlsClientError", (_, stream) => stream.destroy());
  return (socket) => void server.emit("connection", bytesOf(socket));
}
