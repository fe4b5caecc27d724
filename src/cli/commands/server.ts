import { Home } from "../../host/home.ts";
import { ensureLocalServer, stopLocalServer } from "../../host/local-server.ts";
import { connect } from "../connect.ts";
import { type CommonOptions, print, table } from "../output.ts";

export async function status(options: CommonOptions): Promise<void> {
  const server = await (await connect()).status();
  const rows = [
    ["Server", `${server.url} (pid ${server.serverPid}, version ${server.version})`],
    ["Runner", server.runnerPid ? `pid ${server.runnerPid}` : "not running"],
    ["Runs", `${server.running} running, ${server.queued} queued`],
    ["State", new Home().root],
  ];
  print(options, server, table(rows));
}

export async function stop(options: CommonOptions): Promise<void> {
  const stopped = await stopLocalServer(new Home());
  print(
    options,
    { stopped },
    stopped ? "Stopped. Open work resumes at the next bulldog command." : "Nothing was running.",
  );
}

export async function token(options: CommonOptions): Promise<void> {
  const { token } = await ensureLocalServer(new Home());
  print(options, { token }, token);
}
