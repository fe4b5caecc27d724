// The packed package, installed with its dependencies. It needs the npm registry.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { withScratch } from "../support.mjs";

const run = (program, ...args) =>
  execFileSync(program, args, { cwd: fileURLToPath(new URL("../..", import.meta.url)), encoding: "utf8" }).trim();

export default function () {
  return withScratch(({ root }) => {
    const packed = join(root, run("npm", "pack", "--silent", "--pack-destination", root));
    run("npm", "install", "--silent", "--global", "--prefix", join(root, "global"), packed);
    const value = Number.parseInt(run("du", "-sk", join(root, "global")), 10) / 1024;
    return [{ id: "size", name: "Installed size, without harnesses", value, unit: "MB" }];
  });
}
