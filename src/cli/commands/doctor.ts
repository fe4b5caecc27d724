import { execFile } from "node:child_process";
import { promisify } from "node:util";
import which from "which";
import { HARNESSES } from "../../drivers/harnesses.ts";
import { requireSandbox } from "../../host/sandbox.ts";
import { toFailure } from "../../protocol/errors.ts";
import { connect } from "../connect.ts";
import { EXIT } from "../exit.ts";
import { type CommonOptions, colorsFor, inert, print, table } from "../output.ts";

interface Probe {
  name: string;
  /** A machine is ready without the optional ones. */
  optional?: boolean;
  /** Resolves with what it found, or rejects with the fix. */
  look(): Promise<string>;
}

async function versionOf(program: string, fix: string, minimum = "0"): Promise<string> {
  const path = which.sync(program, { nothrow: true });
  if (!path) throw new Error(`not found. ${fix}`);
  const { stdout } = await promisify(execFile)(path, ["--version"], { timeout: 20_000 });
  const version = /\d+\.\d+[\w.-]*/.exec(stdout)?.[0] ?? "unknown";
  if (version.localeCompare(minimum, "en", { numeric: true }) < 0) throw new Error(`${version} is too old. ${fix}`);
  return version;
}

const PROBES: Probe[] = [
  { name: "node", look: () => versionOf(process.execPath, "Install Node 20.19 or newer.", "20.19") },
  { name: "git", look: () => versionOf("git", "Install git 2.38 or newer.", "2.38") },
  { name: "sandbox", look: () => requireSandbox().then(() => "starts") },
  { name: "server", look: async () => (await (await connect()).status()).url },
  ...Object.entries(HARNESSES).flatMap(([name, { program, install }]) =>
    program ? [{ name, optional: true, look: () => versionOf(program, `Install it with: ${install}`) }] : [],
  ),
];

export async function doctor(options: CommonOptions): Promise<void> {
  const findings = await Promise.all(
    PROBES.map(async ({ name, optional = false, look }) => ({
      name,
      optional,
      ...(await look().then(
        (detail) => ({ ok: true, detail }),
        (error) => ({ ok: false, detail: toFailure(error).message }),
      )),
    })),
  );
  const { green, red, yellow } = colorsFor(process.stdout);
  const rows = findings.map(({ name, ok, optional, detail }) => [
    name,
    ok ? green("ok") : optional ? yellow("missing") : red("problem"),
    inert(detail),
  ]);
  print(options, findings, table(rows));
  if (findings.some(({ ok, optional }) => !ok && !optional)) process.exitCode = EXIT.failed;
}
