// What this machine has of each harness, and what stands between it and a run.
import { execFileSync } from "node:child_process";
import { realpathSync } from "node:fs";
import { join } from "node:path";
import which from "which";
import type { Home } from "../../host/home.ts";
import { isOlder, packageAround } from "../../host/install.ts";
import { pickVariables } from "../../host/variables.ts";
import { findHarness, HARNESSES } from "../harnesses.ts";
import { installFolder } from "./install.ts";
import { findLogin } from "./login.ts";
import { PINS } from "./pins.ts";
import { homeProfile, loginLocations } from "./profiles.ts";

export interface Survey {
  name: string;
  path: string | null;
  /** Where its login is kept, or the name of the variable that holds its key. */
  login: string | null;
  hasSubscription: boolean;
  /** What to do about a Node that is too old for it. */
  nodeFix: string | null;
}

/** The release that `bulldog setup` installed, or else the user's own. */
export function findProgram(home: Home, name: string): string | null {
  const { program } = findHarness(name);
  if (!program) return null;
  const pin = PINS[name];
  const own = pin && which.sync(join(installFolder(home, name, pin), "node_modules/.bin", program), { nothrow: true });
  return own ?? which.sync(program, { nothrow: true });
}

/** A harness is started by the first Node on PATH, which need not be the one that runs Bulldog. */
function nodeOnPath(): string {
  const node = which.sync("node", { nothrow: true });
  if (!node || realpathSync(node) === realpathSync(process.execPath)) return process.versions.node;
  return execFileSync(node, ["--version"], { encoding: "utf8" }).trim().slice(1);
}

export function nodeFix(name: string, path: string | null): string | null {
  const minimum = path ? /\d+(\.\d+)?/.exec(packageAround(path)?.engines?.node ?? "")?.[0] : PINS[name]?.node;
  const version = minimum && nodeOnPath();
  if (!version || !isOlder(version, minimum)) return null;
  return `${name} needs Node ${minimum} or newer, and the first on PATH is ${version}. Put a newer one first.`;
}

export function installFix(name: string): string {
  if (name in PINS) return `Install it with: bulldog setup ${name}`;
  return `Get ${findHarness(name).program} from its maker, and put it on PATH.`;
}

export function loginFix(name: string): string {
  const [key] = findHarness(name).keys;
  return `Log in with: bulldog setup ${name} --login${key ? `, or set ${key}` : ""}`;
}

export async function survey(home: Home, name: string): Promise<Survey> {
  const path = findProgram(home, name);
  const profile = homeProfile(name);
  const found = profile && (await findLogin(home, name, profile, pickVariables(process.env, loginLocations(name))));
  const login = found?.store.name ?? findHarness(name).keys.find((key) => process.env[key]) ?? null;
  return { name, path, login, hasSubscription: found !== undefined, nodeFix: nodeFix(name, path) };
}

export function surveyAll(home: Home): Promise<Survey[]> {
  const names = Object.keys(HARNESSES).filter((name) => findHarness(name).program);
  return Promise.all(names.map((name) => survey(home, name)));
}
