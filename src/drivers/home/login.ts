// Finds the login that a harness's runs share.
import { execFile } from "node:child_process";
import { realpathSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { type ParseError, parse } from "jsonc-parser";
import { type Home, readIfPresent } from "../../host/home.ts";
import type { Variables } from "../../protocol/issue.ts";
import { replace } from "./files.ts";
import type { HomeProfile } from "./profiles.ts";

export type Document = Record<string, unknown>;

/** Where a login really lives. */
export interface LoginStore {
  /** For people, and to tell one login from another. */
  name: string;
  read(): Promise<string | undefined>;
  write(text: string): Promise<void>;
}

export const isDocument = (value: unknown): value is Document =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Undefined for a file that is missing, or that its harness is half way through writing. */
export function parseLogin(text: string | undefined): Document | undefined {
  const errors: ParseError[] = [];
  const value: unknown = parse(text ?? "", errors);
  return errors.length === 0 && isDocument(value) ? value : undefined;
}

/** The tokens and keys in a login, which must not reach an event. */
export function secretsOf(login: Document, areAllTokens = false): string[] {
  return Object.entries(login).flatMap(([name, value]) => {
    if (isDocument(value)) return secretsOf(value, name.endsWith("Tokens"));
    return typeof value === "string" && (areAllTokens || /(token|key|^access|^refresh)$/i.test(name)) ? [value] : [];
  });
}

/** The folder in which a harness keeps its state, given the variables that it runs with. */
export function harnessFolder({ variable, base, folder = "" }: HomeProfile, variables: Variables): string {
  return join(variables[variable] || join(variables.HOME ?? userInfo().homedir, base), folder);
}

/** The HOME that `bulldog setup` logs in to. */
export function ownHome(home: Home, harness: string): string {
  return join(home.root, "logins", harness, "own");
}

export function fileStore(path: string): LoginStore {
  return {
    name: path,
    read: async () => readIfPresent(path),
    async write(text) {
      try {
        // The user's file may be a link into their dotfiles.
        replace(realpathSync(path), text);
      } catch (error) {
        // A file that is mounted by itself, as into a container, cannot be replaced.
        if (!["EBUSY", "EACCES", "EROFS"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
        writeFileSync(path, text);
      }
    },
  };
}

const NO_SUCH_ITEM = 44;
/** `security -i` cuts a line at 4,096 bytes and runs what it has, which would store half a login. */
const MAX_LINE = 4000;

export function keychainStore(service: string, account: string, security = "/usr/bin/security"): LoginStore {
  const run = promisify(execFile);
  const options = { timeout: 10_000 };
  return {
    name: `the Keychain item "${service}"`,
    read: () =>
      run(security, ["find-generic-password", "-a", account, "-s", service, "-w"], options).then(
        ({ stdout }) => stdout.trim(),
        (error) => (error.code === NO_SUCH_ITEM ? undefined : Promise.reject(error)),
      ),
    async write(text) {
      const hex = Buffer.from(text).toString("hex");
      const line = `add-generic-password -U -a ${JSON.stringify(account)} -s ${JSON.stringify(service)} -X ${hex}\n`;
      // On stdin where it fits, so that no process list shows it.
      const fits = Buffer.byteLength(line) <= MAX_LINE;
      const args = fits ? ["-i"] : ["add-generic-password", "-U", "-a", account, "-s", service, "-X", hex];
      const running = run(security, args, options);
      running.child.stdin?.end(fits ? line : undefined);
      // The error's own message repeats the arguments.
      await running.catch(({ stderr }) => Promise.reject(new Error(`The Keychain refused the login. ${stderr}`)));
    },
  };
}

/** Undefined unless the store holds a login. */
export async function readLogin({ login }: HomeProfile, store: LoginStore): Promise<Document | undefined> {
  const document = parseLogin(await store.read().catch(() => undefined)) ?? {};
  const marks = login.markers?.flatMap((name) => Object.keys(document[name] ?? {})) ?? Object.keys(document);
  return marks.length > 0 ? document : undefined;
}

/** Bulldog's own login if `bulldog setup` made one, and otherwise the user's. */
export async function findLogin(
  home: Home,
  harness: string,
  profile: HomeProfile,
  variables: Variables,
): Promise<{ store: LoginStore; login: Document } | undefined> {
  const { file, keychain } = profile.login;
  const inFolder = (env: Variables): LoginStore => fileStore(join(harnessFolder(profile, env), file));
  const service = process.platform === "darwin" && keychain?.(variables);
  const stores = [
    inFolder({ HOME: ownHome(home, harness) }),
    ...(service ? [keychainStore(service, variables.USER ?? userInfo().username)] : []),
    inFolder(variables),
  ];
  for (const store of stores) {
    const login = await readLogin(profile, store);
    if (login) return { store, login };
  }
  return undefined;
}
