// The Dockerfile's own build and install steps, as commands in folders. No container engine takes part.
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { PACKAGE_ROOT } from "../../src/host/install.ts";
import { outsideNpm } from "../support/npm.ts";
import { FULL, INSTALL } from "../support/suites.ts";
import { World } from "../support/world.ts";

const read = (name) => readFileSync(join(PACKAGE_ROOT, name), "utf8");

describe.runIf(INSTALL && FULL)("the Dockerfile", () => {
  it("builds, from what .dockerignore lets in, a Bulldog that passes the demo", { timeout: 900_000 }, async () => {
    const world = new World(null);
    const [context, image] = [join(world.root, "context"), join(world.root, "image")];
    for (const [, name] of read(".dockerignore").matchAll(/^!(.*)/gm))
      cpSync(join(PACKAGE_ROOT, name), join(context, name), { recursive: true });
    const env = { ...outsideNpm, npm_config_prefix: image, PACKAGES: "" };
    const shell = (command, cwd) => promisify(execFile)("/bin/sh", ["-c", command], { cwd, env });

    let folder = image;
    const steps = read("deploy/Dockerfile").replaceAll("\\\n", "");
    for (const [, step, rest] of steps.matchAll(/^(WORKDIR|COPY|RUN) (.*)/gm)) {
      if (step === "WORKDIR") {
        folder = join(image, rest);
        mkdirSync(folder, { recursive: true });
      } else if (step === "COPY") {
        await shell(`cp -R ${rest.replace("--from=build ", image).replace(/\S+$/, folder)}`, context);
      } else if (!rest.startsWith("apt-get")) await shell(rest, folder);
    }

    const installed = join(image, "lib/node_modules/bulldog-runner");
    expect(JSON.parse(read("package.json")).files.filter((name) => !existsSync(join(installed, name)))).toEqual([]);
    world.cli = join(image, "bin/bulldog");
    const demo = await world.json(["demo"], { env: { TMPDIR: world.root } });
    expect(demo).toMatchObject({ code: 0, basis: "verified" });
  });
});
