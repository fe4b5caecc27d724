// What holds a run to its modes when the harness, or the caller, does not.
import { expect, it } from "vitest";
import { equip } from "../../src/runner/assigned/equip.ts";
import { SANDBOX } from "../support/suites.ts";
import { FINISH, World } from "../support/world.ts";

it.each([
  ["cursor", { permissions: "deny-all" }, "auto"],
  ["claude", { workMode: "plan" }, "off"],
])("the runner refuses %s under %j, whoever opened the issue", async (harness, modes, sandbox) => {
  const equipping = equip(null, { agent: { harness }, ...modes }, { spec: { sandbox } });
  await expect(equipping).rejects.toMatchObject({ code: "mode_unsupported" });
});

it.runIf(SANDBOX)("deny-all keeps an agent that never asks from changing the checkout", async () => {
  const world = new World();
  const { key } = await world.run([[{ run: "touch made" }, FINISH]], ["--permissions", "deny-all"]);
  expect(JSON.stringify(await world.events(key))).toContain("Read-only file system");
});
