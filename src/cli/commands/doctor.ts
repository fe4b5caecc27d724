import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import which from "which";
import { homeProfile } from "../../drivers/home/profiles.ts";
import { installFix, loginFix, type Survey, surveyAll } from "../../drivers/home/survey.ts";
import { Home } from "../../host/home.ts";
import { isOlder } from "../../host/install.ts";
import { chooseSandbox } from "../../host/sandbox.ts";
import { AMBIENT_VARIABLES, pickVariables } from "../../host/variables.ts";
import { toFailure } from "../../protocol/errors.ts";
import { connect } from "../connect.ts";
import { EXIT } from "../exit.ts";
import { type CommonOptions, colorsFor, inert, print, table } from "../output.ts";

interface Finding {
  name: string;
  /** A machine is ready without the optional ones. */
  optional: boolean;
  ok: boolean;
  /** What was found, such as a version. */
  detail: string | null;
  login: string | null;
  fix: string | null;
}

async function versionOf(path: string, env: NodeJS.ProcessEnv = process.env): Promise<string> {
  const running = promisify(execFile)(path, ["--version"], { env, timeout: 30_000 });
  running.child.stdin?.end();
  return /\d+\.\d+(\.\d+)?(-[\w.]+)?/.exec((await running).stdout)?.[0] ?? "unknown";
}

async function requireVersion(program: string, name: string, minimum: string): Promise<string> {
  const path = which.sync(program, { nothrow: true });
  const version = path && (await versionOf(path));
  if (version && !isOlder(version, minimum)) return version;
  throw new Error(`${version ? `${version} is too old` : "It was not found"}. Install ${name} ${minimum} or newer.`);
}

/** Each resolves with what it found, or rejects with the fix. */
const NEEDS: Record<string, () => Promise<string>> = {
  node: () => requireVersion(process.execPath, "Node", "20.19"),
  git: () => requireVersion("git", "git", "2.38"),
  sandbox: () =>
    chooseSandbox().then((kind) => (kind === "auto" ? "starts" : "this environment is marked as isolated")),
  server: async () => (await (await connect()).status()).url,
};

function look(found: Promise<string>): Promise<Pick<Finding, "ok" | "detail" | "fix">> {
  return found.then(
    (detail) => ({ ok: true, detail, fix: null }),
    (error) => ({ ok: false, detail: null, fix: toFailure(error).message }),
  );
}

async function examine({ name, path, login, nodeFix }: Survey, scratch: string): Promise<Finding> {
  const finding = { name, optional: true, login, ok: false, detail: null };
  if (!path || nodeFix) return { ...finding, fix: [nodeFix, !path && installFix(name)].filter(Boolean).join(" ") };
  // Some write to their home, or look for an update, even to print a version.
  const env = { ...pickVariables(process.env, AMBIENT_VARIABLES), ...homeProfile(name)?.env, HOME: scratch };
  const { ok, detail } = await look(versionOf(path, env));
  if (!ok) return { ...finding, fix: `${path} does not start. ${installFix(name)}` };
  return { ...finding, detail, ok: login !== null, fix: login ? null : loginFix(name) };
}

async function examineHarnesses(): Promise<Finding[]> {
  const scratch = await mkdtemp(join(tmpdir(), "bulldog-doctor-"));
  try {
    return await Promise.all((await surveyAll(new Home())).map((each) => examine(each, scratch)));
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

export async function doctor(options: CommonOptions): Promise<void> {
  const needs = Object.entries(NEEDS).map(async ([name, find]) => ({
    name,
    optional: false,
    login: null,
    ...(await look(find())),
  }));
  const findings: Finding[] = (await Promise.all([...needs, examineHarnesses()])).flat();
  const { dim, green, red, yellow } = colorsFor(process.stdout);
  const rows = findings.map(({ name, ok, optional, detail, login }) => [
    name,
    ok ? green("ok") : optional ? yellow("not ready") : red("problem"),
    inert(detail ?? "-"),
    inert(login ?? (optional ? "none" : "")),
  ]);
  const fixes = findings.flatMap(({ name, fix }) => (fix ? [[name, inert(fix)]] : []));
  const text = [table([["PART", "STATE", "FOUND", "LOGIN"].map(dim), ...rows]), table(fixes)];
  print(options, findings, text.filter(Boolean).join("\n\n"));
  if (findings.some(({ ok, optional }) => !ok && !optional)) process.exitCode = EXIT.failed;
}
