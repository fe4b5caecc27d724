// What a harness unpacks or compiles as it starts. One start that no agent takes part in fills the cache, and runs
// only read it, so that none can leave code there for another.
import { hash } from "node:crypto";
import { existsSync, mkdirSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Home } from "../../host/home.ts";
import { launch, type Place } from "../../host/launch.ts";
import { log } from "../../host/log.ts";
import { isInside } from "../../host/sandbox.ts";
import type { Variables } from "../../protocol/issue.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import type { HomeProfile } from "./profiles.ts";

const FILL_TIMEOUT_MS = 30_000;

export interface StartCache {
  folder: string;
  env: Variables;
  /** Has the next run fill it again, as the harness may have been upgraded behind a wrapper. */
  expire(): void;
}

/** By stamp. A fill that failed stays here, so that no later run waits for another. */
const fills = new Map<string, Promise<void>>();

async function runAlone(command: string[], place: Place): Promise<boolean> {
  const child = launch(command, place);
  child.stdin.end();
  for (const output of [child.stdout, child.stderr]) output.resume();
  const timer = setTimeout(child.stop, FILL_TIMEOUT_MS);
  const { code } = await child.exited;
  clearTimeout(timer);
  await child.stop();
  return code === 0;
}

/** Undefined if the harness needs none, or it could not be filled. The harness then starts as it would anyway. */
export async function openCache(
  { agent: { harness, command }, place }: HarnessLaunch,
  { cache, env: quiet }: HomeProfile,
  home: Home,
): Promise<StartCache | undefined> {
  const installedAt = statSync(command[0] ?? "", { throwIfNoEntry: false })?.ctimeMs;
  if (!cache || !installedAt) return undefined;
  const path = join(home.root, "cache", `${harness}-${hash("sha256", `${command}`).slice(0, 16)}`);
  mkdirSync(path, { recursive: true, mode: 0o700 });
  const folder = realpathSync(path);
  const env = Object.fromEntries(cache.variables.map((name) => [name, join(folder, name)]));
  const stamp = join(folder, `filled-${installedAt}`);
  const fill = async (): Promise<void> => {
    const { confinement, mark } = place;
    // The checkout may be among what the run can read, and the first on its PATH.
    const isOutsideWork = (each: string): boolean => !isInside(each, home.work(""));
    const readable = confinement?.readable.filter(isOutsideWork) ?? [];
    const PATH = (place.env.PATH ?? "").split(delimiter).filter(isOutsideWork).join(delimiter);
    const alone = {
      cwd: folder,
      env: { ...quiet, ...env, PATH, HOME: folder },
      confinement: confinement && { hidden: confinement.hidden, readable, writable: [folder] },
      mark,
    };
    if (!(await runAlone([...command, ...cache.args], alone))) return;
    writeFileSync(stamp, "");
    fills.delete(stamp);
  };
  if (!existsSync(stamp) && !fills.has(stamp))
    fills.set(
      stamp,
      fill().catch((error) => log("A harness's cache could not be filled", error)),
    );
  await fills.get(stamp);
  const expire = (): void => rmSync(stamp, { force: true });
  return existsSync(stamp) ? { folder, env, expire } : undefined;
}
