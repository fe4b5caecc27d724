// The local server process, which the CLI starts in the background.
import { setTimeout as sleep } from "node:timers/promises";
import { LocalEnvironment } from "../environments/local.ts";
import { EXIT_LOCKED } from "../host/daemon.ts";
import { Home } from "../host/home.ts";
import { log } from "../host/log.ts";
import { tryLock } from "../host/sqlite.ts";
import { Tickets } from "./tickets.ts";

const IDLE_MS = Number(process.env.BULLDOG_IDLE_SECONDS ?? 900) * 1000;

const home = new Home().create();
if (!tryLock(home.file("server.lock"))) process.exit(EXIT_LOCKED);

// The runner boots while the rest of the server loads.
const local = { environment: new LocalEnvironment(home), tickets: new Tickets() };
local.environment.ensureRunner(() => local.tickets.issue());
const { startServer } = await import("./server.ts");
const server = await startServer(home, local, process.env.BULLDOG_DATABASE_URL).catch(async (error) => {
  log("Start-up failed", error);
  await local.environment.release();
  process.exit(1);
});

async function stop(): Promise<never> {
  await Promise.all([server.stop().catch((error) => log("Shutdown failed", error)), sleep(20)]);
  process.exit(0);
}

process.once("SIGTERM", stop);
while (server.idleMs() < IDLE_MS) await sleep(1000);
await local.environment.release();
// Work that arrived while the runner was leaving gets a new one.
while (server.idleMs() < IDLE_MS) await sleep(1000);
await stop();
