// The local runner process. The server starts it, and it outlives a restart of the server.
import { announceDaemon, EXIT_LOCKED, lastDaemon } from "../host/daemon.ts";
import { Home } from "../host/home.ts";
import { log } from "../host/log.ts";
import { openSqlite, tryLock } from "../host/sqlite.ts";
import { Outbox } from "./outbox.ts";
import { Runner } from "./runner.ts";

/** With no server and no run, there is nothing to stay for: what is unsent waits in the outbox. */
const ORPHAN_SECONDS = 30;

const home = new Home().create();
if (!tryLock(home.file("runner.lock"))) process.exit(EXIT_LOCKED);

const stop = (): void => void runner.stop().finally(() => process.exit(0));
const runner = new Runner(home, {
  outbox: new Outbox(openSqlite(home.file("outbox.db"))),
  serverUrl: () => lastDaemon(home, "server")?.url,
  ticket: process.env.BULLDOG_RUNNER_TICKET,
  onRefused() {
    log("The server refused this runner's lease");
    stop();
  },
});
process.on("SIGTERM", stop);
announceDaemon(home, "runner");

let secondsAlone = 0;
setInterval(() => {
  secondsAlone = runner.isIdle && !runner.link.isConnected ? secondsAlone + 1 : 0;
  if (secondsAlone >= ORPHAN_SECONDS) stop();
}, 1000);
