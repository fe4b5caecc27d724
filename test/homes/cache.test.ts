import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, it } from "vitest";
import { enterHome } from "../../src/drivers/home/open.ts";
import { Home } from "../../src/host/home.ts";
import { launch } from "../../src/host/launch.ts";
import { SANDBOX } from "../support/suites.ts";
import { writeFiles } from "../support/world.ts";
import { scratch } from "./support.ts";

/** A harness that, given `--version`, notes in its cache what it can read of the checkout. */
function prepare(exitCode = 0) {
  const root = scratch();
  const home = new Home(join(root, "state"));
  const [tree, HOME] = ["tree", "home"].map((name) => join(home.work("issue"), name));
  writeFiles(home.work("issue"), { "tree/planted": "planted", "home/.keep": "" });
  const program = join(root, "pi");
  const script = `#!/bin/sh\necho "filled$(cat ${tree}/planted)" >>"$HOME/fills"; echo "$PATH" >path; exit ${exitCode}\n`;
  const install = () => writeFileSync(program, script, { mode: 0o755 });
  install();
  const confinement = SANDBOX ? { writable: [HOME], readable: [program, tree], hidden: [home.root] } : null;
  const place = { cwd: tree, env: { PATH: `${tree}/bin:/usr/bin:/bin`, HOME }, confinement, mark: home.mark() };
  const enter = () => enterHome({ agent: { harness: "pi", command: [program] }, place, login: { HOME: root } }, home);
  return { enter, install };
}

const fillsOf = ({ cache }) => readFileSync(join(cache.folder, "fills"), "utf8").trim().split("\n");

it("fills a harness's cache once for each install, and again once it has expired or is deleted", async () => {
  const { enter, install } = prepare();
  const [first] = await Promise.all([enter(), enter()]);
  expect(fillsOf(await enter())).toHaveLength(1);
  first.cache.expire();
  expect(fillsOf(await enter())).toHaveLength(2);
  install();
  expect(fillsOf(await enter())).toHaveLength(3);
  rmSync(first.cache.folder, { recursive: true });
  expect(fillsOf(await enter())).toHaveLength(1);
  expect(readFileSync(join(first.cache.folder, "path"), "utf8")).toBe("/usr/bin:/bin\n");
});

it("starts a harness without a cache that it failed to fill", async () => {
  const { inHome } = await prepare(1).enter();
  expect(Object.keys(inHome.place.env)).not.toContain("NODE_COMPILE_CACHE");
});

it.runIf(SANDBOX)("keeps the checkout from the fill, and lets a run only read the cache", async () => {
  const entered = await prepare().enter();
  const line = `cd ${entered.cache.folder}; cat fills; echo poison >>fills`;
  expect(await text(launch(["/bin/sh", "-c", line], entered.inHome.place).stdout)).toBe("filled\n");
  expect(fillsOf(entered)).toEqual(["filled"]);
});
