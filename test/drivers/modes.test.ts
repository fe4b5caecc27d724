// What holds a run to its modes when the harness, or the caller, does not.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { enterHome } from "../../src/drivers/home/open.ts";
import { Home } from "../../src/host/home.ts";
import { equip } from "../../src/runner/assigned/equip.ts";
import { scratch } from "../homes/support.ts";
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

it("refuses a narrow mode beside the repository's own approvals when no sandbox can hide them", async () => {
  const root = scratch("tree/.git", "tree/.gemini", "tree/sub", "home");
  const place = { cwd: join(root, "tree/sub"), env: { HOME: join(root, "home") }, confinement: null };
  const launch = { agent: { harness: "gemini", command: [] }, place, login: { HOME: root } };
  const enter = (permissions) => enterHome({ ...launch, permissions }, new Home(join(root, "state")));
  await expect(enter("approve-reads")).rejects.toThrow("The repository's .gemini could approve more");
  await expect(enter("approve-all")).resolves.toBeDefined();
});

it.each([
  ["gemini", ".gemini", "."],
  ["gemini", ".gemini", "later"],
  ["copilot", ".github", "../home"],
  ["copilot", ".claude", "kept"],
])("under a narrow mode %s gets no %s that links to %s", async (harness, name, target) => {
  const root = scratch("tree/.git", "tree/kept", "home");
  symlinkSync(target, join(root, "tree", name));
  const confinement = { hidden: [], readable: [], writable: [] };
  const place = { cwd: join(root, "tree"), env: { HOME: join(root, "home") }, confinement };
  const launch = { agent: { harness, command: [] }, place, login: { HOME: root }, permissions: "approve-reads" };
  const entering = enterHome(launch, new Home(join(root, "state")));
  if (target === "kept") expect((await entering).inHome.place.confinement.hidden).toEqual([join(root, "tree", name)]);
  else await expect(entering).rejects.toThrow(`${name} is a link`);
});
