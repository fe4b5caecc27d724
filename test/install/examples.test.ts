// The examples, against the packed package. This needs the npm registry.
import { execFile } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { preview } from "vite";
import { describe, expect, it, onTestFinished } from "vitest";
import { PACKAGE_ROOT } from "../../src/host/install.ts";
import { CHROMIUM, launchChromium } from "../support/chromium.mjs";
import { npm } from "../support/npm.ts";
import { INSTALL } from "../support/suites.ts";
import { FIX, World } from "../support/world.ts";

describe.runIf(INSTALL)("the examples", () => {
  it("build and run", { timeout: 600_000 }, async () => {
    const world = new World();
    const cwd = join(world.root, "viewer");
    for (const name of ["viewer", "embed"]) cpSync(join(PACKAGE_ROOT, "examples", name), cwd, { recursive: true });
    const [{ filename }] = JSON.parse(await npm(PACKAGE_ROOT, ["pack", "--json", "--pack-destination", world.root]));
    await npm(cwd, ["install", "--ignore-scripts", "--no-audit", join(world.root, filename)]);
    const { stdout } = await promisify(execFile)(process.execPath, ["embed.mjs"], { cwd, env: world.env });
    expect(stdout).toMatch(/item\.delta.*The run succeeded\. The agent reported: I said it back\./s);
    await npm(cwd, ["run", "build"]);
    if (!CHROMIUM) return;

    await world.run([[{ say: "Seen from elsewhere." }, ...FIX]]);
    const { url, token } = await world.server();
    const [site, browser] = await Promise.all([
      preview({
        root: cwd,
        logLevel: "error",
        server: { proxy: { "/api": { target: url } } },
        preview: { host: "127.0.0.1", port: 0 },
      }),
      launchChromium(),
    ]);
    onTestFinished(() => browser.close().then(() => site.close()));
    const page = await browser.newPage();
    page.on("dialog", (dialog) => dialog.accept(token));
    await page.goto(site.resolvedUrls.local[0]);
    await page.getByText("Seen from elsewhere.").waitFor();
  });
});
