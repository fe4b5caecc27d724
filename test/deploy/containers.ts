// Stands in for a container engine: a container's own command and variables, as a process with folders for mounts.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../../src/host/install.ts";

const readFile = (...path) => readFileSync(join(PACKAGE_ROOT, ...path), "utf8");

const IMAGE_VARIABLES = Object.fromEntries(
  /^ENV (.*)/m
    .exec(readFile("deploy/Dockerfile"))[1]
    .split(" ")
    .map((pair) => pair.split("=")),
);

/** Makes `tls.crt` and `tls.key` in `cwd` with the manual's command. */
export function signAsDocumented(cwd) {
  mkdirSync(cwd, { recursive: true });
  const [command] = /^openssl req(.*\\\n)*.*/m.exec(readFile("docs/deploy.md"));
  execFileSync("/bin/sh", ["-c", command], { cwd, stdio: "pipe" });
  return { cert: readFileSync(join(cwd, "tls.crt"), "utf8"), key: readFileSync(join(cwd, "tls.key"), "utf8") };
}

/** `places` maps each mount path and host name to what stands for it here. */
export function startContainer(world, args, variables, places) {
  const names = new RegExp(`^(${Object.keys(places).join("|")})|(?<=https://)(${Object.keys(places).join("|")})`);
  const place = (text) => text.replace(names, (name) => places[name]);
  const entries = Object.entries({ ...IMAGE_VARIABLES, ...variables }).map(([name, value]) => [name, place(value)]);
  const env = { BULLDOG_URL: undefined, BULLDOG_TOKEN: undefined, ...Object.fromEntries(entries) };
  const exec = (command) => world.start(command.map(place), { cwd: places["/data"], env });
  return Object.assign(exec(args), { exec, env, place });
}
