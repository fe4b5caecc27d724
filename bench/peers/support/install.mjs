// Fetches the peers into a temporary folder. BULLDOG_BENCH_PEERS names a folder to keep them in instead.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

export const run = (program, ...args) => execFileSync(program, args, { encoding: "utf8", stdio: "pipe" });

export const megabytesIn = (...paths) => Number.parseInt(run("du", "-skc", ...paths).match(/\d+\ttotal/), 10) / 1024;

/** Fills a folder, unless an earlier call got to the end of that. */
function fillOnce(folder, program, ...args) {
  if (existsSync(join(folder, "installed"))) return folder;
  rmSync(folder, { recursive: true, force: true });
  run(program, ...args, "--prefix", folder);
  writeFileSync(join(folder, "installed"), "");
  return folder;
}

/** Returns the package's `node_modules`. */
export function fromNpm(store, spec) {
  const folder = join(store, spec.replace("/", "+"));
  return join(fillOnce(folder, "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", spec), "node_modules");
}

export const fromConda = (store, spec) =>
  fillOnce(join(store, spec.replace("=", "-")), "micromamba", "create", "--yes", "--channel", "conda-forge", spec);

/** Returns the rows of `measure`, or says why there are none and has the benchmark fail at its end. */
export async function orSkip(name, measure) {
  try {
    return await measure();
  } catch (error) {
    console.error(`${name} is skipped: ${error.message.trim()}`);
    process.exitCode = 1;
    return [];
  }
}

/** Gives `measure` a folder to install in, and puts the peer's name before that of each row. */
export async function withStore(peer, measure) {
  const kept = process.env.BULLDOG_BENCH_PEERS;
  const store = kept ? resolve(kept) : mkdtempSync(join(tmpdir(), "bulldog-peers-"));
  mkdirSync(store, { recursive: true });
  const rows = await orSkip(peer, () => measure(store));
  if (!kept) rmSync(store, { recursive: true, force: true });
  return rows.map((row) => ({ ...row, name: `${peer}: ${row.name}` }));
}
