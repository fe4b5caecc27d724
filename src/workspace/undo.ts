import { lstatSync, type Stats } from "node:fs";
import { cp, rm } from "node:fs/promises";
import { join } from "node:path";
import { withScratchIndex } from "./trees.ts";

/** The file or link at a path, if one is there. */
export function fileAt(path: string): Stats | undefined {
  try {
    const found = lstatSync(path);
    return found.isDirectory() ? undefined : found;
  } catch {
    return undefined;
  }
}

const copy = (from: string, to: string): Promise<void> =>
  cp(from, to, { verbatimSymlinks: true, preserveTimestamps: true });

/** Git stops halfway when a filter or a write fails. This then puts the paths back as they were. */
export function undoOnFailure<T>(root: string, paths: string[], write: () => Promise<T>): Promise<T> {
  return withScratchIndex(async (scratch) => {
    const files = paths.map((path, at) => {
      const place = join(root, path);
      return { place, spare: `${scratch}-${at}`, before: fileAt(place) };
    });
    for (const { place, spare, before } of files) if (before) await copy(place, spare);
    try {
      return await write();
    } catch (error) {
      for (const { place, before } of files) if (!before && fileAt(place)) await rm(place);
      for (const { place, spare, before } of files) {
        if (!before || fileAt(place)?.ctimeMs === before.ctimeMs) continue;
        await rm(place, { recursive: true, force: true });
        await copy(spare, place);
      }
      throw error;
    }
  });
}
