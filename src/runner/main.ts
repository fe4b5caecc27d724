// The local runner process. The server starts it, and it outlives a restart of the server.
import { existsSync, renameSync } from "node:fs";
import { becomeDaemon } from "../host/become-daemon.ts";
import { announceDaemon, lastDaemon } from "../host/daemon.ts";
import { Home } from "../host/home.ts";
import { log } from "../host/log.ts";
import { endTree, TREE_VARIABLE } from "../host/processes.ts";
import { openSqlite } from "../host/sqlite.ts";
import { Outbox } from "./outbox.ts";
import { Runner } from "./runner.ts";

/** With no server and no run, there is nothing to stay for: what is unsent waits in the outbox. */
const ORPHAN_SECONDS = 30;
const STOP_DEADLINE_MS = 25_000;

const home = new Home().create();
becomeDaemon(home, "runner");
// The lock is ours, so whatever bears the home's mark was left by a runner that died.
if (lastDaemon(home, "runner")) await endTree(home.mark()).catch((error) => log("Old processes remain", error));
process.env[TREE_VARIABLE] = home.mark();

/** A file that is no database is set aside. The server then starts again the runs that it held. */
function openOutbox(path: string): Outbox {
  try {
    return new Outbox(openSqlite(path));
  } catch (error) {
    if (!/^SQLITE_(CORRUPT|NOTADB)/.test((error as { code?: string }).code ?? "")) throw error;
    log(`The outbox is damaged, and is kept as ${path}.damaged`, error);
    for (const part of ["", "-wal", "-shm"])
      if (existsSync(path + part)) renameSync(path + part, `${path}.damaged${part}`);
    return new Outbox(openSqlite(path));
  }
}

function stop(): void {
  setTimeout(() => process.exit(1), STOP_DEADLINE_MS);
  void runner.stop().finally(() => process.exit(0));
}

const runner = new Runner(home, {
  outbox: openOutbox(home.file("outbox.db")),
  serverUrl: () => process.env.BULLDOG_LINK_URL ?? lastDaemon(home, "server")?.url,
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
