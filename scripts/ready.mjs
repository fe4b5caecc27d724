// Installs and builds whatever is missing or out of date, so that a fresh clone needs only Node and git.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

const WEB = /^src\/(console|client|protocol)\b/;
const WEB_ONLY = /^src\/(console|client\/react)\b/;

const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Output goes to stderr, so that `npm start -- show --json` and `npm pack --json` still print only their data. */
function run(program, ...args) {
  // During a global install from git, npm passes on settings that would send this install elsewhere.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_config_(global|prefix|location|omit|dry_run)$/i.test(name)),
  );
  execFileSync(program, args, { cwd: root, env, stdio: ["ignore", 2, 2] });
}

export function ready({ types = false } = {}) {
  const isInstalled =
    existsSync(join(root, "node_modules/.bin/tsdown")) &&
    changedAt("node_modules/.package-lock.json") >= changedAt("package-lock.json") - 2000;
  if (!isInstalled) run("npm", "ci", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund");
  const sources = readdirSync(join(root, "src"), { recursive: true }).map((path) => join("src", path));
  const isStale = (output, ...inputs) => {
    const builtAt = changedAt(output);
    return [...inputs, "package-lock.json"].some((path) => changedAt(path) > builtAt);
  };
  if (isStale("dist/cli.cjs", "tsdown.config.mjs", ...sources.filter((path) => !WEB_ONLY.test(path))))
    run("node_modules/.bin/tsdown", "--log-level", "error");
  if (isStale("dist/react/index.js", "scripts/build-web.mjs", ...sources.filter((path) => WEB.test(path))))
    run(process.execPath, "scripts/build-web.mjs");
  if (types) run("node_modules/.bin/tsc");
}
