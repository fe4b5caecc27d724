import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { findHarness } from "../../src/drivers/harnesses.ts";
import { FINISH } from "../../src/testing/drivers/issues.ts";
import { startScriptedModel } from "../../src/testing/scripted-model.ts";
import { FULL, HARNESSES, SANDBOX } from "../support/suites.ts";
import { World, writeFiles } from "../support/world.ts";
import { NAMES, targetOf } from "./targets.ts";

// As a version manager's Node or a `.venv`'s Python must. A login shell would undo that order.
it.runIf(HARNESSES && SANDBOX).each(FULL ? NAMES : ["grok"])(
  "the real %s finds the user's programs before the system's",
  async (harness) => {
    const model = await startScriptedModel([{ shell: "command -v tar > found" }, FINISH, { text: "Reported." }]);
    onTestFinished(model.close);
    const keys = [...findHarness(harness).keys, "COPILOT_PROVIDER_API_KEY"].map((name) => [name, "dummy-key"]);
    const world = new World(undefined, Object.fromEntries(keys));
    const bin = join(world.env.HOME, "my tools/bin");
    writeFiles(bin, { "tar.sh": '#!/bin/sh\nexec /bin/tar "$@"\n' });
    symlinkSync("tar.sh", join(bin, "tar"));
    world.env.PATH = `${bin}:${targetOf(harness).env.PATH}`;
    const agent = ["--agent", harness, "--model", "scripted-1", "--base-url", model.url];
    const { branch } = await world.json(["run", "Task", ...agent, "--trust"]);
    expect(world.git("show", `${branch}:found`)).toBe(join(bin, "tar"));
  },
);
