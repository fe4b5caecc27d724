// The local server process, which the CLI starts in the background.
import { setTimeout as sleep } from "node:timers/promises";
import { LocalEnvironment } from "../environments/local.ts";
import { becomeDaemon, exitOnFailure } from "../host/become-daemon.ts";
import { Home } from "../host/home.ts";
import { log } from "../host/log.ts";
import { Tickets } from "./fleet/tickets.ts";

const IDLE_MS = Number(process.env.BULLDOG_IDLE_SECONDS ?? 900) * 1000;
/** Together these stay under the 30 s after which `bulldog stop` kills the server. */
const SUSPEND_DEADLINE_MS = 24_000;
const STOP_DEADLINE_MS = 5000;

async function main(): Promise<void> {
  const home = new Home().create();
  becomeDaemon(home, "server");

  // The runner boots while the rest of the server loads.
  const local = { environment: new LocalEnvironment(home), tickets: new Tickets() };
  await local.environment.ensureRunner(() => local.tickets.issue());
  const { startServer } = await import("./server.ts");
  const server = await startServer(home, local, process.env.BULLDOG_DATABASE_URL).catch((error) => {
    // A runner that was there before may be in the middle of a run, and goes on without a server.
    local.environment.abandonStart();
    throw error;
  });

  async function stop(): Promise<never> {
    await Promise.race([server.suspend(), sleep(SUSPEND_DEADLINE_MS)]);
    setTimeout(() => process.exit(1), STOP_DEADLINE_MS);
    await Promise.all([server.stop().catch((error) => log("Shutdown failed", error)), sleep(20)]);
    process.exit(0);
  }

  process.on("SIGTERM", stop);
  void server.drained.then(stop);
  while (server.idleMs() < IDLE_MS) await sleep(1000);
  await local.environment.release();
  // Work that arrived while the runner was leaving gets a new one.
  while (server.idleMs() < IDLE_MS) await sleep(1000);
  await stop();
}

main().catch(exitOnFailure);
