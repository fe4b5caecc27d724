import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const manifest = createRequire(import.meta.url).resolve("bulldog-runner/package.json");

export const PACKAGE_ROOT: string = dirname(manifest);
export const VERSION: string = JSON.parse(readFileSync(manifest, "utf8")).version;

/** The usual case comes first, as collation takes several milliseconds to load. */
export const isOlder = (version: string, than: string = VERSION): boolean =>
  version !== than && version.localeCompare(than, "en", { numeric: true }) < 0;

export const CLI_PATH: string = join(PACKAGE_ROOT, "dist/cli.cjs");

/** The path of one of Bulldog's own programs. */
export function programPath(
  name: "server" | "runner" | "remote" | "mcp-relay" | "pi-extension" | "scripted-agent",
): string {
  return join(PACKAGE_ROOT, "dist", `${name}.js`);
}
