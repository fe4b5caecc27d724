import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { FULL } from "../support/suites.ts";
import { FIX, PROJECT, World } from "../support/world.ts";

// It runs as whoever runs the tests, which is root in a container.
it.runIf(FULL)("starts, and starts again, where the locale that is asked for is not installed", async () => {
  const world = new World(PROJECT, { LANG: "xx_XX.UTF-8", LC_ALL: "xx_XX.UTF-8" });
  for (const _ of ["first", "again"]) {
    expect(await world.run([FIX])).toMatchObject({ code: 0, basis: "verified" });
    await world.bulldog(["stop"]);
  }
});

it("doctor starts the server, and names what keeps it from starting", async () => {
  const world = new World(null);
  writeFileSync(join(world.root, "file"), "");
  const { code, stdout } = await world.bulldog(["doctor", "--json"], {
    env: { BULLDOG_HOME: join(world.root, "file"), PATH: "" },
  });
  const finding = (wanted) => JSON.parse(stdout).find(({ name }) => name === wanted);
  expect([code, finding("git"), finding("server")]).toMatchObject([
    1,
    { ok: false, fix: expect.stringContaining("Install git") },
    { ok: false, fix: expect.stringContaining("BULLDOG_HOME") },
  ]);
});
