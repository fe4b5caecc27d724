// A repository's own settings for a harness could approve what the run's permission mode does not.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { BulldogError } from "../../protocol/errors.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import type { HomeProfile } from "./profiles.ts";

const upToRoot = (folder: string): string[] =>
  existsSync(join(folder, ".git")) || folder === dirname(folder) ? [folder] : [folder, ...upToRoot(dirname(folder))];

/** The paths that the sandbox must hide. */
export function looseSettings({ place, permissions = "approve-all" }: HarnessLaunch, profile?: HomeProfile): string[] {
  if (permissions === "approve-all") return [];
  return upToRoot(place.cwd)
    .flatMap((folder) => (profile?.heeds ?? []).map((name) => join(folder, name)))
    .filter(existsSync);
}

/** For a run with no sandbox to hide them. */
export function refuseLoose(launch: HarnessLaunch, profile?: HomeProfile): void {
  const [path] = looseSettings(launch, profile);
  if (!path) return;
  throw new BulldogError(
    "mode_unsupported",
    `The repository's ${basename(path)} could approve more than --permissions ${launch.permissions} does, and only the sandbox can hide it. Leave out --sandbox off.`,
  );
}
