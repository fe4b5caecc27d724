import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { readState } from "../host/home.ts";

/** The manifest of the npm package that a program belongs to, if it belongs to one. */
export function packageAround(program: string): { version?: string; engines?: { node?: string } } | undefined {
  const root = existsSync(program) && /^.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(dirname(realpathSync(program)))?.[0];
  return root ? readState(join(root, "package.json")) : undefined;
}
