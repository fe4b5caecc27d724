import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { findHarness } from "../../drivers/harnesses.ts";
import { fileStore, harnessFolder, ownHome, readLogin } from "../../drivers/home/login.ts";
import { type HomeProfile, homeProfile } from "../../drivers/home/profiles.ts";
import { findProgram, installFix, loginFix, survey } from "../../drivers/home/survey.ts";
import { Home } from "../../host/home.ts";
import { AMBIENT_VARIABLES, pickVariables } from "../../host/variables.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { type CommonOptions, print, progress } from "../output.ts";
import { confirm, installPinned } from "../request/ready-agent.ts";

/** What a login needs to draw on the terminal and open a browser. With no session bus, it is saved to a file. */
const DESKTOP_VARIABLES = ["TERM", "COLORTERM", "DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "SSH_CONNECTION", "SSH_TTY"];

/** Runs the harness's own login in a home of Bulldog's, and leaves the user's as it is. */
async function logIn(home: Home, name: string, profile: HomeProfile): Promise<void> {
  const program = findProgram(home, name);
  if (!program) throw new BulldogError("harness_missing", `${name} was not found. ${installFix(name)}`);
  const HOME = ownHome(home, name);
  const folder = harnessFolder(profile, { HOME });
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const { args, file } = profile.login;
  if (args.length === 0) progress(`${name} opens now. Log in there, then leave it.`);
  const env = { ...pickVariables(process.env, [...AMBIENT_VARIABLES, ...DESKTOP_VARIABLES]), ...profile.env, HOME };
  // Its output goes to stderr, where it cannot spoil --json.
  const [code] = await once(spawn(program, args, { cwd: HOME, env, stdio: [0, 2, 2] }), "exit");
  if (!(await readLogin(profile, fileStore(join(folder, file)))))
    throw new BulldogError("provider_login", `${name} exited with code ${code} and saved no login.`);
}

export async function setup(name: string, options: CommonOptions & { login?: boolean }): Promise<void> {
  findHarness(name);
  const profile = homeProfile(name);
  if (!profile) throw new BulldogError("bad_usage", `${name} has nothing to set up. Give its program with --command.`);
  const home = new Home().create();
  if (!options.login) await installPinned(home, name);
  const before = await survey(home, name);
  if (before.nodeFix) throw new BulldogError("node_too_old", before.nodeFix);
  if (options.login || (!before.login && (await confirm(`${name} has no login that Bulldog can use. Log in now?`))))
    await logIn(home, name, profile);
  const { path, login } = await survey(home, name);
  const next = login ? `It is ready, with the login in ${login}.` : loginFix(name);
  print(options, { name, path, login }, `${name} is at ${path}.\n${next}`);
}
