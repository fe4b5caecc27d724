// Keeps the login file that sandboxed runs use in step with the real one, both ways. A refresh token works once, so
// a refresh on either side must reach the other. The real folder is never shown to an agent: beside the login it
// holds hooks and settings, which the user's next session would run.
import { watch } from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { readIfPresent, writePrivate } from "../../host/home.ts";
import { log } from "../../host/log.ts";
import { readPlain, remove, replace } from "./files.ts";
import { type Document, isDocument, type LoginStore, parseLogin } from "./login.ts";

const POLL_MS = 1000;

/** Some harnesses run a value that starts with `!`, or expand one that starts with `$`. */
const isToken = (value: unknown): boolean => typeof value === "number" || /^\w[\x20-\x7e]*$/.test(String(value));

/** A run, which is shown the login at each pass. */
type User = (login: Document) => void;

export interface Mirror {
  store: LoginStore;
  /** The file that runs read and write. */
  copy: string;
  /** What the store held at the last pass. It is out of the agent's reach, and outlives a crash. */
  base: string;
  renews: readonly string[];
  /** The top-level fields that runs are shown, where that is not all of them. */
  shares?: readonly string[];
}

/** The real login, with each token that the copy has renewed since `base`. Where both changed, the real one wins. */
function renew(real: Document, copy: unknown, base: unknown, renews: readonly string[]): Document {
  if (!isDocument(copy) || !isDocument(base)) return real;
  const isUntouched = renews.every((key) => real[key] === base[key]);
  const merged = Object.entries(real).map(([key, value]) => {
    if (isDocument(value)) return [key, renew(value, copy[key], base[key], renews)];
    const isRenewed = isUntouched && renews.includes(key) && typeof copy[key] === typeof value && isToken(copy[key]);
    return [key, isRenewed ? copy[key] : value];
  });
  return Object.fromEntries(merged);
}

/** `isFirst` also replaces a copy that is not what the store holds, which later could be a write in progress. */
async function pass(mirror: Mirror, isFirst: boolean, users: Set<User>): Promise<void> {
  const { store, copy, base, renews, shares } = mirror;
  const text = await store.read();
  if (text === undefined) return remove(copy);
  const whole = parseLogin(text);
  if (!whole) return;
  const real = Object.fromEntries(Object.entries(whole).filter(([field]) => shares?.includes(field) ?? true));
  const before = parseLogin(readIfPresent(base));
  const copied = readPlain(copy);
  const current = parseLogin(copied);
  const merged = renew(real, current, before, renews);
  for (const user of users) user(merged);
  const mergedText = JSON.stringify(merged);
  if (!isDeepStrictEqual(merged, real)) await store.write(JSON.stringify({ ...whole, ...merged }));
  const isBehind = isFirst || copied === undefined || !isDeepStrictEqual(real, before);
  if (isBehind && !isDeepStrictEqual(merged, current)) replace(copy, mergedText);
  if (!isDeepStrictEqual(merged, before)) writePrivate(base, mergedText);
}

interface Running {
  users: Set<User>;
  sync(isFirst?: boolean): Promise<void>;
  stop(): void;
}

function start(mirror: Mirror): Running {
  const users = new Set<User>();
  let last = Promise.resolve();
  let isDue = false;
  const sync = (isFirst = false): Promise<void> => {
    const next = last.then(() => pass(mirror, isFirst, users));
    last = next.catch((error: Error) => log(`The login in ${mirror.store.name} is out of step: ${error.message}`));
    return next;
  };
  const soon = (): void => {
    if (isDue) return;
    isDue = true;
    void last.then(() => {
      isDue = false;
      if (users.size > 0) sync().catch(() => {});
    });
  };
  const timer = setInterval(soon, POLL_MS).unref();
  const watcher = watch(dirname(mirror.copy), { persistent: false }, soon).on("error", soon);
  const stop = (): void => {
    clearInterval(timer);
    watcher.close();
  };
  return { users, sync, stop };
}

const mirrors = new Map<string, Running>();

/** Resolves once the copy is current. Call what it returns when the run's processes are gone. */
export async function keepInStep(mirror: Mirror, user: User): Promise<() => Promise<void>> {
  const running = mirrors.get(mirror.copy) ?? start(mirror);
  mirrors.set(mirror.copy, running);
  const leave = (): void => {
    running.users.delete(user);
    if (running.users.size > 0) return;
    running.stop();
    mirrors.delete(mirror.copy);
  };
  await running.sync(running.users.add(user).size === 1).catch((error) => {
    leave();
    throw error;
  });
  // A failed pass is logged, and the next run's first pass makes up for it.
  return () => running.sync().then(leave, leave);
}
