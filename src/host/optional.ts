// Cloud SDKs are optional peers: neither bundled nor installed by default.
import { createRequire } from "node:module";
import { join } from "node:path";
import { quote } from "shell-quote";
import { BulldogError } from "../protocol/errors.ts";
import { Home } from "./home.ts";
import { PACKAGE_ROOT } from "./install.ts";

const require = createRequire(join(PACKAGE_ROOT, "package.json"));

/**
 * Loads a package that `peerDependencies` names, from beside Bulldog or else from its home, where it outlives an
 * upgrade. Give its type as `typeof import("name")`, which the bundler leaves alone. `needed` is all
 * that the error asks for.
 */
export function loadOptional<Module>(name: string, home: Home = new Home(), needed: string[] = [name]): Module {
  const folder = join(home.root, "sdks");
  let path: string;
  try {
    path = require.resolve(name, { paths: [PACKAGE_ROOT, folder] });
  } catch (cause) {
    const ranges = require("./package.json").peerDependencies;
    const packages = needed.map((each) => `"${each}@${ranges[each]}"`).join(" ");
    const command = `npm install --ignore-scripts --prefix ${quote([folder])} ${packages}`;
    throw new BulldogError("sdk_missing", `${name} is not installed. Add it with: ${command}`, { cause });
  }
  return require(path);
}
