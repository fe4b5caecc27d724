import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { RemoteHost } from "../../src/environments/host.ts";
import { announceDaemon, lastDaemon } from "../../src/host/daemon.ts";
import { Home } from "../../src/host/home.ts";
import { PACKAGE_ROOT } from "../../src/host/install.ts";
import { SSHD } from "../support/suites.ts";
import { World, writeFiles } from "../support/world.ts";

test.runIf(SSHD)("a host gets SQLite's binding from its own npm, and an old runner is not adopted", async () => {
  const { root, env } = new World(null);
  const PATH = `${join(root, "bin")}:${env.PATH}`;
  const exec = async (script, input) =>
    execFileSync("sh", ["-c", script], { env: { ...env, PATH }, input, encoding: "utf8", stdio: "pipe" }).replace(
      `${process.platform}-${process.arch}`,
      "plan9-mips",
    );
  // The host's npm is the one beside its Node, and here a stand-in.
  const npm = (body) => {
    writeFiles(root, { "bin/npm.sh": `#!/bin/sh\n${body}\n` });
    execFileSync("ln", ["-sf", "npm.sh", join(root, "bin/npm")]);
    execFileSync("ln", ["-sf", process.execPath, join(root, "bin/node")]);
  };
  const host = new RemoteHost(exec, { id: "test" });
  const installed = () => readdirSync(join(env.HOME, ".bulldog-runner"));

  npm("exit 1");
  await expect(host.install()).rejects.toThrow(/\nThe host needs libsql@\d[\d.]+ for plan9-mips. Install npm/);
  expect(installed()).toEqual([]);

  npm(`echo "$@" >${join(root, "asked")}; ln -s ${join(PACKAGE_ROOT, "node_modules")} node_modules`);
  await host.install();
  expect(readFileSync(join(root, "asked"), "utf8")).toMatch(/--ignore-scripts.* libsql@\d/);
  expect(installed()).toHaveLength(1);
  const dist = join(env.HOME, ".bulldog-runner", installed()[0], "app/dist");
  expect(readdirSync(dist)).toEqual(expect.arrayContaining(["runner.cjs", "mcp-relay.cjs", "pi-extension.js"]));
  // No other ES module is copied, so the extension must need none.
  execFileSync(process.execPath, [join(dist, "pi-extension.js")]);

  // Another server may have installed this build beside a runner that an older one launched.
  const home = new Home(join(env.HOME, ".bulldog-runner/homes/test")).create();
  announceDaemon(home, "runner");
  expect(await host.isAlive()).toBe(true);
  writeFiles(home.root, { "runner.json": JSON.stringify({ ...lastDaemon(home, "runner"), version: "0.0.1" }) });
  expect(await host.isAlive()).toBe(false);
});
