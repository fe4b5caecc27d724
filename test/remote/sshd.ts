// A real sshd on loopback with keys, config and a home of its own, behind a wire that a test can cut.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { liveDaemon } from "../../src/host/daemon.ts";
import { Home } from "../../src/host/home.ts";
import { endProcess } from "../../src/host/processes.ts";
import { writeFiles } from "../support/world.ts";

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

/** While it is cut, nothing crosses it: no data, and no word that the other end has gone. */
async function wireTo(port) {
  const sockets = new Set();
  const wire = { healed: Promise.resolve() };
  const server = createServer({ allowHalfOpen: true }, (near) => {
    const ends = [near, connect({ port, host: "127.0.0.1", allowHalfOpen: true })];
    for (const [at, socket] of ends.entries()) {
      const later = (act) => void wire.healed.then(() => act(ends[1 - at]));
      sockets.add(socket.setNoDelay().on("error", () => {}));
      socket.on("data", (data) => later((other) => other.write(data)));
      socket.on("end", () => later((other) => other.end())).on("close", () => later((other) => other.end()));
    }
  });
  wire.reset = () => [...sockets].map((socket) => socket.destroy());
  wire.cut = () => {
    wire.healed = new Promise((resolve) => Object.assign(wire, { heal: resolve }));
  };
  onTestFinished(() => void [server.close(), wire.reset()]);
  return Object.assign(wire, { port: await listen(server) });
}

/** Puts an `ssh` on the world's PATH that reads only the scratch config, in which the host is `box`. */
export async function startHost(world) {
  const folder = join(world.root, "ssh");
  const file = (name) => join(folder, name);
  const account = file("account");
  mkdirSync(account, { recursive: true });
  if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true });
  for (const key of ["host", "user", "stranger"])
    execFileSync("ssh-keygen", ["-qt", "ed25519", "-N", "", "-f", file(key)]);
  const spare = createServer();
  const port = await listen(spare);
  await once(spare.close(), "close");
  const wire = await wireTo(port);
  const trust = (key) => writeFileSync(file("known_hosts"), key ? `box ${readFileSync(file(`${key}.pub`))}` : "");
  writeFiles(folder, {
    sshd_config: `ListenAddress 127.0.0.1:${port}\nHostKey ${file("host")}\nAuthorizedKeysFile ${file("user.pub")}
PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nPermitUserRC no\nDisableForwarding yes
SetEnv HOME=${account} PATH=${world.env.PATH} npm_config_offline=true HOST_ONLY=from-the-host\n`,
    config: `Host box\nHostName 127.0.0.1\nPort ${wire.port}\nUser ${userInfo().username}\nHostKeyAlias box
IdentityFile ${file("user")}\nIdentitiesOnly yes\nUserKnownHostsFile ${file("known_hosts")}
GlobalKnownHostsFile /dev/null\nStrictHostKeyChecking no\n`,
  });
  mkdirSync(file("bin"));
  // It greets as a chatty start-up file on the host would.
  const wrapper = `#!/bin/sh\necho "$@" >>${file("calls")}\necho Welcome\nexec /usr/bin/ssh -F ${file("config")} "$@"\n`;
  writeFileSync(file("bin/ssh"), wrapper, { mode: 0o755 });
  world.env.PATH = `${file("bin")}:${world.env.PATH}`;
  trust("host");

  const sshd = spawn("/usr/sbin/sshd", ["-De", "-f", file("sshd_config")], { env: {} });
  let said = "";
  sshd.stderr.on("data", (data) => (said += data));
  await expect.poll(() => said).toContain("Server listening");
  const homes = (name = ".bulldog-runner") => {
    const all = join(account, name, "homes");
    return existsSync(all) ? readdirSync(all).map((id) => new Home(join(all, id))) : [];
  };
  onTestFinished(async () => {
    sshd.kill();
    const runners = readdirSync(account).flatMap((name) =>
      homes(name).flatMap((home) => liveDaemon(home, "runner") ?? []),
    );
    await Promise.all(runners.map((runner) => endProcess(runner, 5000)));
  });
  return { wire, trust, homes, account, calls: () => readFileSync(file("calls"), "utf8") };
}
