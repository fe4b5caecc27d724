// Gives a harness its home for one session: a private one, a prepared one, or the account's own.
import { createHash } from "node:crypto";
import { lstatSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, join, resolve } from "node:path";
import { Home } from "../../host/home.ts";
import type { Place } from "../../host/launch.ts";
import { pickVariables } from "../../host/variables.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { Variables } from "../../protocol/issue.ts";
import { closingWith } from "../closing.ts";
import { type Driver, findHarness, type HarnessLaunch } from "../harnesses.ts";
import { makeFolders, remove, replace } from "./files.ts";
import { fileStore, findLogin, harnessFolder, holdsLogin, type LoginStore } from "./login.ts";
import { keepInStep } from "./mirror.ts";
import { type HomeProfile, homeProfile } from "./profiles.ts";

interface OpenHome {
  env: Variables;
  writable: string[];
  usesLogin: boolean;
  close?(): Promise<void>;
}

function writeSettings(profile: HomeProfile, folder: string, usesLogin: boolean): void {
  for (const [name, settings] of Object.entries(profile.settings?.(usesLogin) ?? {}))
    replace(join(folder, name), JSON.stringify(settings));
}

/** A login is never sent to a custom endpoint, and a key that the user passed by name wins over it. */
function wantsLogin({ agent, place }: HarnessLaunch, profile: HomeProfile): boolean {
  const namesKey = findHarness(agent.harness).keys.some((name) => name in place.env);
  return !agent.baseUrl && (profile.manyProviders || !namesKey);
}

/** The agent can read its own login, and so can print it. */
async function redactLogin({ place }: HarnessLaunch, store: LoginStore): Promise<void> {
  const tokens = (await store.read())?.match(/(?<="\w*(?:token|key|refresh|access)":\s*")[^"\s]{20,}/gi);
  place.redactor?.add(tokens ?? []);
}

async function hasLoginIn(launch: HarnessLaunch, folder: string, profile: HomeProfile): Promise<boolean> {
  const store = fileStore(join(folder, profile.login.file));
  const hasLogin = await holdsLogin(profile, store);
  if (hasLogin) await redactLogin(launch, store);
  return hasLogin;
}

async function shareLogin(
  { login: { file, reach, renews } }: HomeProfile,
  store: LoginStore,
  { folder, room, logins }: { folder: string; room: string; logins: string },
): Promise<Omit<OpenHome, "usesLogin">> {
  if (reach === "copy") {
    const close = await keepInStep({ store, renews, copy: join(folder, file), base: join(room, "login.json") });
    return { env: {}, writable: [], close };
  }
  // One folder for all runs, so that the harness's own lock keeps two of them from refreshing at once.
  const path = join(logins, createHash("sha256").update(store.name).digest("hex").slice(0, 16));
  mkdirSync(path, { recursive: true, mode: 0o700 });
  const shared = realpathSync(path);
  if (reach === "link") symlinkSync(join(shared, file), join(folder, file));
  const close = await keepInStep({ store, renews, copy: join(shared, file), base: `${shared}.json` });
  return { env: reach === "link" ? {} : { [reach.variable]: shared }, writable: [shared], close };
}

async function openPrivate(launch: HarnessLaunch, profile: HomeProfile, home: Home): Promise<OpenHome> {
  const { harness } = launch.agent;
  const root = realpathSync(launch.place.env.HOME ?? "");
  for (const path of profile.clears) {
    makeFolders(root, dirname(path));
    remove(join(root, path));
  }
  // Each becomes a mount point in the sandbox, which a running agent cannot swap for a link.
  const folders = makeFolders(root, join(profile.base, profile.folder ?? ""));
  const folder = harnessFolder(profile, { HOME: root });
  const store = wantsLogin(launch, profile) ? await findLogin(home, harness, profile, launch.login) : undefined;
  if (store) await redactLogin(launch, store);
  // A copy may hold a refresh that a crash kept from the real login.
  if (!store || profile.login.reach !== "copy") remove(join(folder, profile.login.file));
  writeSettings(profile, folder, store !== undefined);
  const logins = join(home.root, "logins", harness);
  const shared = store && (await shareLogin(profile, store, { folder, room: dirname(root), logins }));
  return {
    env: { [profile.variable]: join(root, profile.base), ...shared?.env },
    writable: [...folders, ...(shared?.writable ?? [])],
    usesLogin: store !== undefined,
    close: shared?.close,
  };
}

/** Refuses a prepared home that another account could read or swap. */
export function requirePrepared(path: string): void {
  const stats = lstatSync(resolve(path), { throwIfNoEntry: false });
  const refuse = (reason: string): never => {
    throw new BulldogError("home_refused", `The home ${path} ${reason}`);
  };
  if (!stats?.isDirectory()) refuse("is not a folder. Name the folder itself, not a link to it.");
  else if (stats.uid !== process.getuid?.()) refuse("belongs to another account.");
  else if ((stats.mode & 0o777) !== 0o700) refuse("must have mode 0700. Run chmod 700 on it.");
}

async function openPrepared(launch: HarnessLaunch, profile: HomeProfile, path: string): Promise<OpenHome> {
  requirePrepared(path);
  const root = realpathSync(path);
  const folders = profile.folder ? makeFolders(root, profile.folder) : [];
  const folder = folders.at(-1) ?? root;
  const usesLogin = wantsLogin(launch, profile) && (await hasLoginIn(launch, folder, profile));
  writeSettings(profile, folder, usesLogin);
  return { env: { [profile.variable]: root }, writable: [root, ...folders], usesLogin };
}

async function openPreconfigured(launch: HarnessLaunch, profile: HomeProfile): Promise<OpenHome> {
  const env = { HOME: userInfo().homedir, ...pickVariables(launch.login, ["HOME", profile.variable]) };
  const folder = harnessFolder(profile, env);
  const writable = [folder, ...(profile.also ?? []).map((path) => join(env.HOME, path))];
  return { env, writable, usesLogin: wantsLogin(launch, profile) && (await hasLoginIn(launch, folder, profile)) };
}

function openHome(launch: HarnessLaunch, profile: HomeProfile, home: Home): Promise<OpenHome> {
  const mode = launch.agent.home;
  if (mode === undefined) return openPrivate(launch, profile, home);
  return mode === "preconfigured" ? openPreconfigured(launch, profile) : openPrepared(launch, profile, mode);
}

function enter({ agent, place, login }: HarnessLaunch, profile: HomeProfile | undefined, opened: OpenHome): Place {
  // A harness that saw a key beside a subscription would bill the key.
  const keys = opened.usesLogin && !profile?.manyProviders ? [] : findHarness(agent.harness).keys;
  const { confinement } = place;
  return {
    ...place,
    env: { ...profile?.env, ...pickVariables(login, keys), ...place.env, ...opened.env },
    confinement: confinement && { ...confinement, writable: [...confinement.writable, ...opened.writable] },
  };
}

/** Call `leave` once the harness's processes are gone. */
export async function enterHome(
  launch: HarnessLaunch,
  home: Home,
): Promise<{ inHome: HarnessLaunch; leave(): Promise<void> }> {
  const profile = homeProfile(launch.agent.harness);
  const opened: OpenHome = profile
    ? await openHome(launch, profile, home)
    : { env: {}, writable: [], usesLogin: false };
  const inHome = { ...launch, place: enter(launch, profile, opened), usesLogin: opened.usesLogin };
  return { inHome, leave: async () => opened.close?.() };
}

/** The same driver, started in its harness's home, with the login or the provider's keys in place. */
export function withHome(driver: Driver, home: Home = new Home()): Driver {
  return (launch) => ({
    kind: driver(launch).kind,
    async openSession(input) {
      const { inHome, leave } = await enterHome(launch, home);
      return closingWith(() => driver(inHome).openSession(input), leave);
    },
  });
}
