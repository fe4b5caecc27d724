// A repository's own settings for a harness could approve what the run's permission mode does not.
import { existsSync, lstatSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { isInside, realPath } from "../../host/sandbox.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import type { HomeProfile } from "./profiles.ts";

const upToRoot = (folder: string): string[] =>
  existsSync(join(folder, ".git")) || folder === dirname(folder) ? [folder] : [folder, ...upToRoot(dirname(folder))];

const isLink = (path: string): boolean =>
  existsSync(`${dirname(path)}/`) && lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() === true;

/** The sandbox hides what a link leads to now. That must be there, inside the checkout, and not around the harness. */
function requireHideable(link: string, root: string, cwd: string): void {
  const target = realPath(link);
  if (existsSync(link) && isInside(target, realPath(root)) && !isInside(realPath(cwd), target)) return;
  throw new BulldogError(
    "mode_unsupported",
    `The repository's ${relative(root, link)} is a link that the sandbox cannot hide, and could widen --permissions. Remove it.`,
  );
}

/** The paths that the sandbox must hide. Refuses those that it cannot, which with no sandbox is all of them. */
export function looseSettings({ place, permissions = "approve-all" }: HarnessLaunch, profile?: HomeProfile): string[] {
  if (permissions === "approve-all") return [];
  const folders = upToRoot(place.cwd);
  const within = (names: readonly string[]): string[] =>
    folders.flatMap((folder) => names.map((name) => join(folder, name)));
  const heeds = profile?.heeds ?? [];
  const above = heeds.map((name) => dirname(name)).filter((name) => name !== ".");
  for (const link of within([...above, ...heeds]).filter(isLink))
    requireHideable(link, folders.at(-1) as string, place.cwd);
  const paths = within(heeds).filter(existsSync);
  if (!paths[0] || place.confinement) return paths;
  throw new BulldogError(
    "mode_unsupported",
    `The repository's ${basename(paths[0])} could approve more than --permissions ${permissions} does, and only the sandbox can hide it. Leave out --sandbox off.`,
  );
}
