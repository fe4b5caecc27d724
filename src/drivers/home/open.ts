// Gives a harness its home for one session: a private one, a prepared one, or the account's own.
import { hash } from "node:crypto";
import { lstatSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, join, resolve } from "node:path";
import { quote } from "shell-quote";
import { Home } from "../../host/home.ts";
import { pickVariables } from "../../host/variables.ts";
import { BulldogError, toFailure } from "../../protocol/errors.ts";
import type { AgentSpec, Variables } from "../../protocol/issue.ts";
import { closingWith } from "../closing.ts";
import { type Driver, findHarness, type HarnessLaunch } from "../harnesses.ts";
import { openCache, type StartCache } from "./cache.ts";
import { makeFolders, remove, replace } from "./files.ts";
import { type Document, fileStore, findLogin, harnessFolder, type LoginStore, readLogin, secretsOf } from "./login.ts";
import { looseSettings } from "./loose.ts";
import { keepInStep } from "./mirror.ts";
import { type HomeProfile, homeProfile, type LoginProfile } from "./profiles.ts";

interface OpenHome {
  env: Variables;
  writable: string[];
  login?: Document;
  close?(): Promise<void>;
}

const hide = ({ place }: HarnessLaunch, login: Document = {}): void => place.redactor?.add(secretsOf(login));

function writeSettings(profile: HomeProfile, folder: string, usesLogin: boolean): void {
  for (const [name, settings] of Object.entries(profile.settings?.(usesLogin) ?? {}))
    replace(join(folder, name), JSON.stringify(settings));
}

/** The one provider that a run uses, of a harness that has many. */
function providerOf({ model, baseUrl }: AgentSpec, profile: HomeProfile | undefined): string | undefined {
  return profile?.manyProviders && (baseUrl ? "openai" : /^[^/]+(?=\/)/.exec(model ?? "")?.[0]);
}

/** A login is never sent to a custom endpoint, and a key that the user passed by name wins over it. */
function wantsLogin({ agent, place }: HarnessLaunch, profile: HomeProfile): boolean {
  const namesKey = findHarness(agent.harness).keys.some((name) => name in place.env);
  return !agent.baseUrl && (profile.manyProviders || !namesKey);
}

async function loginIn(folder: string, launch: HarnessLaunch, profile: HomeProfile): Promise<Document | undefined> {
  return wantsLogin(launch, profile) ? readLogin(profile, fileStore(join(folder, profile.login.file))) : undefined;
}

/** Clears the settings that an earlier run left in the HOME, and returns its real path. */
function tidyHome({ place }: HarnessLaunch, { clears, seeds = {}, usesLoginShell }: HomeProfile): string {
  const root = realpathSync(place.env.HOME ?? "");
  for (const path of [...clears, ...Object.keys(seeds)]) {
    makeFolders(root, dirname(path));
    if (seeds[path]) replace(join(root, path), seeds[path]);
    else remove(join(root, path));
  }
  if (usesLoginShell) replace(join(root, ".profile"), `export PATH=${quote([place.env.PATH ?? ""])}\n`);
  return root;
}

async function shareLogin(
  { file, reach, renews, shares }: LoginProfile,
  store: LoginStore,
  { folder, room, logins }: { folder: string; room: string; logins: string },
  onLogin: (login: Document) => void,
): Promise<OpenHome> {
  if (reach === "copy") {
    const close = await keepInStep(
      { store, renews, shares, copy: join(folder, file), base: join(room, "login.json") },
      onLogin,
    );
    return { env: {}, writable: [], close };
  }
  // One folder for all runs, so that the harness's own lock keeps two of them from refreshing at once.
  const path = join(logins, hash("sha256", `${store.name}\n${shares}`).slice(0, 16));
  mkdirSync(path, { recursive: true, mode: 0o700 });
  const shared = realpathSync(path);
  if (reach === "link") symlinkSync(join(shared, file), join(folder, file));
  const close = await keepInStep({ store, renews, shares, copy: join(shared, file), base: `${shared}.json` }, onLogin);
  return {
    env: reach === "link" ? {} : { [reach.variable]: reach.namesFile ? join(shared, file) : shared },
    writable: [shared],
    close,
  };
}

async function openPrivate(launch: HarnessLaunch, profile: HomeProfile, home: Home): Promise<OpenHome> {
  const { harness } = launch.agent;
  const root = tidyHome(launch, profile);
  // Each becomes a mount point in the sandbox, which a running agent cannot swap for a link.
  const folders = makeFolders(root, join(profile.base, profile.folder ?? ""));
  const folder = harnessFolder(profile, { HOME: root });
  const found = wantsLogin(launch, profile) ? await findLogin(home, harness, profile, launch.login) : undefined;
  // A copy may hold a refresh that a crash kept from the real login.
  if (!found || profile.login.reach !== "copy") remove(join(folder, profile.login.file));
  writeSettings(profile, folder, found !== undefined);
  const paths = { folder, room: dirname(root), logins: join(home.root, "logins", harness) };
  const provider = providerOf(launch.agent, profile);
  const shown = provider ? { ...profile.login, shares: [provider] } : profile.login;
  const shared = found && (await shareLogin(shown, found.store, paths, (login) => hide(launch, login)));
  return {
    env: { [profile.variable]: join(root, profile.base), ...shared?.env },
    writable: [...folders, ...(shared?.writable ?? [])],
    login: found?.login,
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
  tidyHome(launch, profile);
  const root = realpathSync(path);
  const folders = profile.folder ? makeFolders(root, profile.folder) : [];
  const folder = folders.at(-1) ?? root;
  const login = await loginIn(folder, launch, profile);
  writeSettings(profile, folder, login !== undefined);
  return { env: { [profile.variable]: root }, writable: [root, ...folders], login };
}

async function openPreconfigured(launch: HarnessLaunch, profile: HomeProfile): Promise<OpenHome> {
  const env = { HOME: userInfo().homedir, ...pickVariables(launch.login, ["HOME", profile.variable]) };
  const folder = harnessFolder(profile, env);
  const writable = [folder, ...(profile.also ?? []).map((path) => join(env.HOME, path))];
  return { env, writable, login: await loginIn(folder, launch, profile) };
}

function openHome(launch: HarnessLaunch, profile: HomeProfile, home: Home): Promise<OpenHome> {
  const mode = launch.agent.home;
  if (mode === undefined) return openPrivate(launch, profile, home);
  return mode === "preconfigured" ? openPreconfigured(launch, profile) : openPrepared(launch, profile, mode);
}

/** Only the keys that the run needs. A harness that saw a key beside a subscription would bill the key. */
function keysFor(agent: AgentSpec, profile: HomeProfile | undefined, login?: Document): string[] {
  const { keys } = findHarness(agent.harness);
  const provider = providerOf(agent, profile);
  if (!provider) return login ? [] : keys;
  return login?.[provider] ? [] : keys.filter((name) => name === `${provider.toUpperCase()}_API_KEY`);
}

/** Bulldog's tools are on loopback, which a proxy could not reach. */
function bypassProxy(env: Variables): Variables {
  if (!Object.keys(env).some((name) => /^https?_proxy$/i.test(name))) return {};
  const hosts = [env.no_proxy ?? env.NO_PROXY, "127.0.0.1"].filter(Boolean).join(",");
  return { NO_PROXY: hosts, no_proxy: hosts };
}

/** Call `leave` once the harness's processes are gone. */
export async function enterHome(
  launch: HarnessLaunch,
  home: Home,
): Promise<{ inHome: HarnessLaunch; cache?: StartCache; leave(): Promise<void> }> {
  const { agent, place, login } = launch;
  const profile = homeProfile(agent.harness);
  const loose = looseSettings(launch, profile);
  const cache = profile && (await openCache(launch, profile, home));
  const opened: OpenHome = profile ? await openHome(launch, profile, home) : { env: {}, writable: [] };
  hide(launch, opened.login);
  const keys = pickVariables(login, keysFor(agent, profile, opened.login));
  const env = { ...profile?.env, ...cache?.env, ...keys, ...place.env, ...bypassProxy(place.env), ...opened.env };
  const confinement = place.confinement && {
    hidden: [...place.confinement.hidden, ...loose],
    writable: [...place.confinement.writable, ...opened.writable],
    readable: place.confinement.readable.concat(cache?.folder ?? []),
  };
  const inHome = { ...launch, place: { ...place, env, confinement }, usesLogin: opened.login !== undefined };
  return { inHome, cache, leave: async () => opened.close?.() };
}

/** The same driver, started in its harness's home, with the login or the provider's keys in place. */
export function withHome(driver: Driver, home: Home = new Home()): Driver {
  return (launch) => ({
    kind: driver(launch).kind,
    async openSession(input) {
      const { inHome, cache, leave } = await enterHome(launch, home);
      return closingWith(() => driver(inHome).openSession(input), leave).catch((error) => {
        if (toFailure(error).code === "harness_exited") cache?.expire();
        throw error;
      });
    },
  });
}
