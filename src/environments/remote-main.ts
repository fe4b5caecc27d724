// What a server runs on a host in order to start, find, reach and stop its runner there.
import { connect } from "node:net";
import { delimiter, dirname } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { liveDaemon, startDaemon } from "../host/daemon.ts";
import { Home, readIfPresent } from "../host/home.ts";
import { VERSION } from "../host/install.ts";
import { endProcess } from "../host/processes.ts";

const STOP_GRACE_MS = 30_000;
/** In the home. A socket's path must be short, so it is given from there. */
const SOCKET = "link.sock";

const [step, folder] = process.argv.slice(2);
const home = new Home(folder).create();
const runner = liveDaemon(home, "runner");

async function stop(): Promise<void> {
  if (runner) await endProcess(runner, STOP_GRACE_MS);
}

async function start(): Promise<void> {
  const given = (await json(process.stdin)) as Record<string, string>;
  const own = Object.entries(process.env).filter(([name]) => !/^(SSH_|BULLDOG_HOME$)/.test(name));
  // A harness is started by the first Node on PATH.
  const PATH = [dirname(process.execPath), process.env.PATH].join(delimiter);
  const env = { ...(Object.fromEntries(own) as typeof given), PATH, BULLDOG_LINK_SOCKET: SOCKET, ...given };
  const child = startDaemon(home, "runner", env);
  while (liveDaemon(home, "runner")?.pid !== child.pid) {
    if (child.exitCode !== null || child.signalCode !== null) {
      console.error(`The runner did not start: ${readIfPresent(home.file("runner.log"))?.slice(-1000)}`);
      process.exit(1);
    }
    await sleep(20);
  }
}

function link(): void {
  process.chdir(home.root);
  process.stdout.write("\0");
  const socket = connect(SOCKET).once("close", () => process.stdout.write("", () => process.exit(0)));
  process.stdin.pipe(socket.on("error", (error) => console.error(error.message))).pipe(process.stdout);
}

if (runner?.version === VERSION && step === "alive") console.log("alive");
if (runner && step === "link") link();
if (step === "stop") void stop();
if (step === "start") void stop().then(start);
