import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** This file is either in a bundle or, under test, in the source. */
export const PACKAGE_ROOT: string = fileURLToPath(import.meta.url).replace(/\/(dist|src\/host)\/[^/]+$/, "");
export const VERSION: string = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8")).version;

/** The usual case comes first, as collation takes several milliseconds to load. */
export const isOlder = (version: string, than: string = VERSION): boolean =>
  version !== than && version.localeCompare(than, "en", { numeric: true }) < 0;

/** The path of one of Bulldog's own programs. */
export function programPath(name: "cli" | "server" | "runner" | "remote" | "mcp-relay" | "scripted-agent"): string {
  return join(PACKAGE_ROOT, "dist", `${name}.cjs`);
}

export const CLI_PATH: string = programPath("cli");
export const PI_EXTENSION_PATH: string = join(PACKAGE_ROOT, "dist/pi-extension.js");

/** The manifest of the npm package that a program belongs to, if it belongs to one. */
export function packageAround(program: string): { version?: string; engines?: { node?: string } } | undefined {
  const root = existsSync(program) && /^.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(dirname(realpathSync(program)))?.[0];
  const manifest = root && join(root, "package.json");
  return manifest && existsSync(manifest) ? JSON.parse(readFileSync(manifest, "utf8")) : undefined;
}
