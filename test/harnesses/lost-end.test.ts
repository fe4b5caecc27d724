import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { createCodexBackend } from "../../src/drivers/codex/backend.ts";
import { watchForStalls } from "../../src/runner/stall.ts";
import { Rig } from "../../src/testing/drivers/rig.ts";
import { HARNESSES } from "../support/suites.ts";
import { targetOf } from "./targets.ts";

it.runIf(HARNESSES)("settles a turn of the real Codex whose end never arrives, and keeps its work", () => {
  const target = targetOf("codex");
  const command = ["/bin/sh", "-c", `"$@" | grep --line-buffered -v '"turn/completed"'`, "sh", ...target.command];
  const limits = { beatMs: 1000, silentBeats: 80, openingBeats: 60 };
  const driver = (launch) => watchForStalls(createCodexBackend(launch), limits);
  return Rig.run({ ...target, command, driver }, async (rig) => {
    rig.model.script([{ shell: "touch made" }, { text: "All done." }]);
    const probes = [];
    const session = await rig.open();
    const probe = session.probe.bind(session);
    session.probe = () => probe().then((isRunning) => probes[probes.push(isRunning) - 1]);
    expect(await session.runTurn("Go.")).toEqual({ state: "completed" });
    expect([rig.text, existsSync(join(rig.cwd, "made")), probes.at(-1)]).toEqual(["All done.", true, false]);
  });
});
