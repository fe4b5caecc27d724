import type { WebSocket } from "ws";

const MISSED_BEATS = 6;

/** Ends a socket whose peer has gone silent. Beats are counted, not timed, so a machine that slept loses none. */
export function keepAlive(socket: WebSocket, beatMs = 5000): void {
  let missed = 0;
  const heard = (): void => {
    missed = 0;
  };
  const timer = setInterval(() => {
    if (++missed > MISSED_BEATS) socket.terminate();
    else socket.ping();
  }, beatMs).unref();
  socket.on("pong", heard).on("message", heard);
  socket.once("close", () => clearInterval(timer));
}
