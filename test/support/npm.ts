import { execFile } from "node:child_process";
import { promisify } from "node:util";

export const outsideNpm = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(package|lifecycle|config_local_prefix)|INIT_CWD|NODE_ENV)/.test(name),
  ),
);

/** Runs npm as a user would, outside any npm script, and returns what it printed. */
export const npm = async (cwd, args, env = {}) =>
  (await promisify(execFile)("npm", args, { cwd, env: { ...outsideNpm, ...env } })).stdout;
