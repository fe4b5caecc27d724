// The local runner process. The server starts it, and it outlives a restart of the server.
import type { Duplex } from "node:stream";
import { becomeDaemon, exitOnFailure } from "../host/become-daemon.ts";
import { announceDaemon, lastDaemon } from "../host/daemon.ts";
import { Home } from "../host/home.ts";
import { log } from "../host/log.ts";
import { endTree, TREE_VARIABLE } from "../host/processes.ts";
import { openOutbox } from "./open-outbox.ts";
import { Runner } from "./runner.ts";

/** With no server and no run, there is nothing to stay for: what is unsent waits in the outbox. */
const ORPHAN_SECONDS = 30;
const STOP_DEADLINE_MS = 25_000;

/** Behind an ingress the tunnel is the only way in, and the runner never dials out. */
async function listen(socket: string): Promise<() => Promise<Duplex>> {
  const { BULLDOG_LINK_PORT: port, BULLDOG_LINK_KEY_FILE: keyFile } = process.env;
  if (!keyFile) return (await import("./inlet.ts")).listenInHome(socket);
  const { listenForServer, takeKey } = await import("./listen.ts");
  return listenForServer(Number(port), takeKey(keyFile));
}

async function main(): Promise<void> {
  const home = new Home().create();
  becomeDaemon(home, "runner");
  // The lock is ours, so whatever bears the home's mark was left by a runner that died.
  if (lastDaemon(home, "runner")) await endTree(home.mark()).catch((error) => log("Old processes remain", error));
  process.env[TREE_VARIABLE] = home.mark();

  function stop(): void {
    setTimeout(() => process.exit(1), STOP_DEADLINE_MS);
    void runner.stop().finally(() => process.exit(0));
  }

  // The local runner has no time to describe its host, which the CLI can do itself.
  const socket = process.env.BULLDOG_LINK_SOCKET;
  const dialledIn = socket && {
    accept: await listen(socket),
    profile: { facts: await (await import("./facts.ts")).describeHost(home) },
  };

  const runner = new Runner(home, {
    ...dialledIn,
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
}

main().catch(exitOnFailure);
