import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { install } from "../../src/drivers/home/install.ts";
import { PINS } from "../../src/drivers/home/pins.ts";
import pinned from "../harnesses/package.json";
import { World, writeFiles } from "../support/world.ts";
import { LOGINS, scratch, serve } from "./support.ts";

it("pins the releases that the conformance suite runs", () => {
  const pins = Object.values(PINS).map((pin) => [pin.package, pin.version]);
  expect(Object.fromEntries(pins)).toEqual(pinned.dependencies);
});

it("installs the pinned release, and runs nothing of any other", async () => {
  const root = scratch();
  const manifest = { name: "kit", version: "1.0.0", scripts: { postinstall: `touch "${root}/ran"` } };
  writeFiles(root, { "package/package.json": JSON.stringify(manifest) });
  const tarball = execFileSync("tar", ["-cz", "package"], { cwd: root });
  const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
  const url = await serve((request, response) => {
    const versions = { "1.0.0": { ...manifest, dist: { tarball: `${url}/kit.tgz`, integrity } } };
    response.end(request.url.endsWith(".tgz") ? tarball : JSON.stringify({ name: "kit", versions }));
  });
  const settings = { registry: url, cache: join(root, "cache"), noproxy: "127.0.0.1", update_notifier: "false" };
  for (const [name, value] of Object.entries(settings)) vi.stubEnv(`npm_config_${name}`, value);
  onTestFinished(() => vi.unstubAllEnvs());
  const pin = { package: "kit", version: "1.0.0", integrity, needsScript: true };
  const folder = join(root, "kit/1.0.0");

  await expect(install({ ...pin, integrity: "sha512-other" }, folder)).rejects.toThrow("not the pinned release");
  expect([readdirSync(join(root, "kit")), existsSync(join(root, "ran"))]).toEqual([[], false]);
  await install(pin, folder);
  expect([readdirSync(join(root, "kit")), existsSync(join(root, "ran"))]).toEqual([["1.0.0"], true]);
});

/** A machine whose PATH has only git, the sandbox and these stand-ins for harnesses. */
function machineWith(packages) {
  const world = new World();
  const bin = join(world.root, "bin");
  mkdirSync(bin);
  for (const [name, { script = "echo 1.2.3", engines }] of Object.entries(packages)) {
    const folder = join(world.root, "node_modules", name);
    writeFiles(folder, { "package.json": JSON.stringify({ engines }), "bin/main.sh": `#!/bin/sh\n${script}\n` });
    symlinkSync(join(folder, "bin/main.sh"), join(bin, name));
  }
  for (const name of ["git", "bwrap", "sh"]) {
    const path = spawnSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).stdout.trim();
    if (path) symlinkSync(path, join(bin, name));
  }
  world.env.PATH = bin;
  return world;
}

it("shows each gap with its fix, logs in to a home of its own, and takes the agent that is ready", async () => {
  const [file, login] = LOGINS.codex;
  const script = `[ "$1" = login ] && echo '${JSON.stringify(login(1))}' > "$HOME/${file}"; echo codex-cli 1.2.3`;
  const world = machineWith({ codex: { script }, pi: { engines: { node: ">=99.1.0" } } });
  const doctor = async () => {
    const findings = JSON.parse((await world.bulldog(["doctor", "--json"])).stdout);
    return Object.fromEntries(findings.map((finding) => [finding.name, finding]));
  };
  const run = (...flags) => world.bulldog(["run", "Task", "--sandbox", "off", "--detach", ...flags]);
  expect(await doctor()).toMatchObject({
    git: { ok: true },
    codex: { ok: false, detail: "1.2.3", login: null, fix: expect.stringContaining("bulldog setup codex --login") },
    pi: { ok: false, fix: expect.stringContaining("needs Node 99.1 or newer") },
    cursor: { ok: false, fix: "Get cursor-agent from its maker, and put it on PATH." },
    gemini: { ok: false, fix: "Install it with: bulldog setup gemini" },
  });
  expect(await run()).toMatchObject({ code: 2, stderr: expect.stringContaining("No agent is ready") });
  expect(await run("--agent", "pi")).toMatchObject({ code: 2, stderr: expect.stringContaining("needs Node 99.1") });

  writeFiles(world.env.HOME, { [LOGINS.claude[0]]: JSON.stringify(LOGINS.claude[1](1)) });
  expect((await run()).stderr).toMatch(/Using claude, which you are logged in to.*bulldog setup claude/s);

  const setUp = await world.json(["setup", "codex", "--login"]);
  expect(JSON.parse(readFileSync(setUp.login, "utf8"))).toEqual(login(1));
  expect([setUp.login.startsWith(world.home), existsSync(join(world.env.HOME, file))]).toEqual([true, false]);
  expect(await run()).toMatchObject({ code: 0, stderr: expect.stringContaining("Using codex, which is ready") });
});
