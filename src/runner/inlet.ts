// For a runner that the server dials: the streams over which its link is carried.
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:net";
import type { Duplex } from "node:stream";
import { deferred } from "../protocol/deferred.ts";

/** `accept` waits for the newest stream given to `admit`. */
export function createInlet(): { admit(stream: Duplex): void; accept(): Promise<Duplex> } {
  let latest: Duplex | undefined;
  let taken: Duplex | undefined;
  let arrival = deferred();
  return {
    admit(stream) {
      // The server dials again only once it has given up on its last stream.
      latest?.destroy();
      latest = stream.on("error", () => {});
      arrival.resolve();
      arrival = deferred();
    },
    async accept() {
      while (!latest || latest === taken || latest.destroyed) await arrival.promise;
      taken = latest;
      return latest;
    },
  };
}

/** Listens in the runner's home, where only its own account can reach. */
export async function listenInHome(path: string): Promise<() => Promise<Duplex>> {
  const { admit, accept } = createInlet();
  rmSync(path, { force: true });
  await once(createServer(admit).listen(path), "listening");
  return accept;
}
