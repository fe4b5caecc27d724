import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { Home } from "../../host/home.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { Pin } from "./pins.ts";

/** A folder for each version, so that an open issue keeps the one that it began with. */
export function installFolder(home: Home, harness: string, { version }: Pin): string {
  return join(home.root, "harnesses", harness, version);
}

async function npm(folder: string, args: string[], variables = {}): Promise<void> {
  const flags = ["--prefix", folder, "--no-audit", "--no-fund", "--loglevel=error"];
  await promisify(execFile)("npm", [...args, ...flags], { cwd: folder, env: { ...process.env, ...variables } }).catch(
    (cause) => {
      const reason = cause.code === "ENOENT" ? "npm is not on PATH." : cause.stderr.trim();
      throw new BulldogError("install_failed", `The install failed: ${reason}`, { cause });
    },
  );
}

/** Installs a pinned release whole or not at all. None of its code runs before its hash has been checked. */
export async function install(pin: Pin, folder: string): Promise<void> {
  if (existsSync(folder)) return;
  await mkdir(dirname(folder), { recursive: true, mode: 0o700 });
  const draft = await mkdtemp(`${folder}-`);
  try {
    await writeFile(join(draft, "package.json"), JSON.stringify({ dependencies: { [pin.package]: pin.version } }));
    await npm(draft, ["install", "--ignore-scripts", "--package-lock", "--include=optional"]);
    // npm has checked each tarball against the hash that it records here.
    const lock = JSON.parse(await readFile(join(draft, "package-lock.json"), "utf8"));
    if (lock.packages[`node_modules/${pin.package}`]?.integrity !== pin.integrity) {
      const message = `The registry's ${pin.package} ${pin.version} is not the pinned release, so nothing was installed.`;
      throw new BulldogError("install_failed", message);
    }
    const variables = pin.scriptFolder && { [pin.scriptFolder]: join(draft, "home") };
    if (pin.needsScript) await npm(draft, ["rebuild", pin.package, "--ignore-scripts=false"], variables);
    // Another install of the same release may have finished first.
    await rename(draft, folder).catch((error) => existsSync(folder) || Promise.reject(error));
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}
