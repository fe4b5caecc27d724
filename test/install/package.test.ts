// The package as users get it. These tests need the npm registry, and they install what is committed.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { PACKAGE_ROOT } from "../../src/host/install.ts";
import { npm } from "../support/npm.ts";
import { INSTALL } from "../support/suites.ts";
import { World } from "../support/world.ts";

const SLOW = 600_000;

async function expectDemo(world, ...installArguments) {
  const prefix = join(world.root, "global");
  await npm(world.root, ["install", "--global", "--prefix", prefix, ...installArguments]);
  world.cli = join(prefix, "bin/bulldog");
  expect(await world.json(["demo"], { env: { TMPDIR: world.root } })).toMatchObject({
    code: 0,
    attempts: 2,
    basis: "verified",
  });
  return join(prefix, "lib");
}

describe.runIf(INSTALL)("the demo passes", () => {
  it("with npm start in a fresh clone, and installed from what that packs", { timeout: SLOW }, async () => {
    const world = new World(null);
    const clone = join(world.root, "clone");
    world.git("clone", "--quiet", PACKAGE_ROOT, clone);
    const scratch = { BULLDOG_HOME: world.home, TMPDIR: world.root };
    expect(await npm(clone, ["start"], scratch)).toContain("done, verified");
    expect(await npm(clone, ["start", "--", "stop"], scratch)).toContain("Stopped");

    const [{ filename, files }] = JSON.parse(await npm(clone, ["pack", "--json"]));
    expect(files.map(({ path }) => path)).toEqual(
      expect.arrayContaining([
        "LICENSE",
        "completions/bulldog.zsh",
        "schemas/bulldog.schema.json",
        "dist/types/index.d.ts",
      ]),
    );
    const cwd = await expectDemo(world, "--ignore-scripts", join(clone, filename));
    const imports =
      "for (const name of ['', '/client', '/testing', '/evals']) console.log(Object.keys(await import('bulldog-runner' + name)).join())";
    const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", imports], { cwd });
    expect(stdout).toMatch(/executeSession.*\n.*BulldogClient.*\n.*startScriptedModel.*\n.*parseSuite/);
  });

  it("installed from a git URL", { timeout: SLOW }, async () => {
    await expectDemo(new World(null), "--install-links", `git+file://${PACKAGE_ROOT}`);
  });
});
