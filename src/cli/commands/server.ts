import { setTimeout as sleep } from "node:timers/promises";
import { liveDaemon } from "../../host/daemon.ts";
import { Home } from "../../host/home.ts";
import { ensureLocalServer, stopLocalServer } from "../../host/local-server.ts";
import { count } from "../../protocol/text.ts";
import { connect } from "../connect.ts";
import { type CommonOptions, print, printTable, progress, table } from "../output.ts";
import { isRemote, requireLocal } from "../remote.ts";

export async function status(options: CommonOptions): Promise<void> {
  const server = await (await connect()).status();
  const rows = [
    ["Server", `${server.url} (pid ${server.serverPid}, version ${server.version})`],
    ["Runs", `${server.running} running, ${server.queued} queued`],
  ];
  if (!isRemote())
    rows.push(["Runner", server.runnerPid ? `pid ${server.runnerPid}` : "not running"], ["State", new Home().root]);
  print(options, server, table(rows));
}

export async function runners(options: CommonOptions): Promise<void> {
  const all = await (await connect()).listRunners();
  const rows = all.map(({ name, state, running, capacity, version, labels }) => {
    return [name, state, capacity ? `${running} of ${capacity}` : String(running), version ?? "", labels.join(" ")];
  });
  const none = "No runner is connected. Start one with `bulldog runner --connect URL`.";
  printTable(options, { runners: all }, ["NAME", "STATE", "RUNS", "VERSION", "LABELS"], rows, none);
}

/** Returns once the server, if there is one, has ended its runs and left. */
async function drain(home: Home): Promise<void> {
  if (!liveDaemon(home, "server") && !liveDaemon(home, "runner")) return;
  const { running, serverPid } = await (await connect()).drain();
  if (running > 0) progress(`Waiting for ${count(running, "run")} to end. \`bulldog stop\` suspends runs at once.`);
  while (liveDaemon(home, "server")?.pid === serverPid) await sleep(100);
}

export async function stop(options: CommonOptions & { drain?: boolean }): Promise<void> {
  requireLocal("stop");
  const home = new Home();
  if (options.drain) await drain(home);
  const stopped = await stopLocalServer(home);
  print(
    options,
    { stopped },
    stopped ? "Stopped. Open work resumes at the next bulldog command." : "Nothing was running.",
  );
}

export async function token(options: CommonOptions): Promise<void> {
  requireLocal("token");
  const { token } = await ensureLocalServer(new Home());
  print(options, { token }, token);
}
