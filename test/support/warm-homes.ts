// Holds the homes of `WarmWorld`, one for each worker, and stops their servers at the end.
import { mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Home } from "../../src/host/home.ts";
import { stopLocalServer } from "../../src/host/local-server.ts";

export function setup(project) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "bulldog-test-")));
  project.provide("warmHomes", folder);
  return async () => {
    await Promise.all(readdirSync(folder).map((name) => stopLocalServer(new Home(join(folder, name)))));
    rmSync(folder, { recursive: true, force: true });
  };
}
