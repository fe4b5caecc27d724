// Runs one case in a process of its own, with a cleared environment and a scratch HOME as its working folder.
// As root it also gets a network with nothing but loopback, and whatever it started ends with it.
import { execFile, spawnSync } from "node:child_process";
import { chmodSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { orSkip } from "./install.mjs";

const UNSHARE = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"];
const IN_NAMESPACE = [...UNSHARE, "sh", "-c", 'ip link set lo up && "$@"', "sh"];
const MAIN = `const [url, name, input] = process.argv.slice(1);
  const rows = await (await import(url))[name](JSON.parse(input));
  (await import("node:fs")).writeFileSync("rows.json", JSON.stringify(rows));
  process.exit(0);`;

/** Returns the rows from calling `name`, an export of a module in this folder, with `input`. */
export async function isolate(node, module, name, input) {
  const cwd = mkdtempSync(join(tmpdir(), "bulldog-peer-"));
  chmodSync(cwd, 0o755); // PostgreSQL's own user keeps its files below.
  const env = { PATH: `${dirname(node)}:/usr/bin:/bin:/usr/sbin`, HOME: cwd, TMPDIR: cwd, DO_NOT_TRACK: "1" };
  const canUnshare = spawnSync("env", [...IN_NAMESPACE, "true"], { env }).status === 0;
  const call = [new URL(`${module}.mjs`, import.meta.url).href, name, JSON.stringify(input)];
  const line = [...(canUnshare ? IN_NAMESPACE : []), node, "--input-type=module", "--eval", MAIN, ...call];
  const rows = await orSkip(`The case "${name}" of ${module}`, async () => {
    await promisify(execFile)("env", line, { cwd, env, timeout: 600_000, killSignal: "SIGKILL" }).catch((error) => {
      throw new Error(error.killed ? "It took over ten minutes." : error.stderr.slice(-2000));
    });
    return JSON.parse(readFileSync(join(cwd, "rows.json"), "utf8"));
  });
  rmSync(cwd, { recursive: true, force: true });
  return rows;
}
