import { once } from "node:events";
import { createServer } from "node:net";

/** A port that is free on loopback now. Unless `choose` proposes one, the system does. */
export async function freePort(choose = () => 0) {
  const server = createServer().listen(choose(), "127.0.0.1");
  if ((await once(server, "listening").catch((error) => error)).code === "EADDRINUSE") return freePort(choose);
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}
