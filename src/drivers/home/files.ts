// File operations for folders that an agent can write to. None of them follows what it left there.
import { randomUUID } from "node:crypto";
import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";

const MAX_BYTES = 1024 * 1024;

/** Makes each step from `root` down a real folder, and returns them all. */
export function makeFolders(root: string, path: string): string[] {
  let folder = root;
  return path.split("/").map((name) => {
    folder = join(folder, name);
    if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
      rmSync(folder, { force: true });
      mkdirSync(folder, { mode: 0o700 });
    }
    return folder;
  });
}

function requireRealFolder(path: string): void {
  if (realpathSync(dirname(path)) !== dirname(path)) throw new Error(`${dirname(path)} was replaced by a link.`);
}

/** Undefined unless `path` is a plain file of a modest size. */
export function readPlain(path: string): string | undefined {
  let file: number;
  try {
    requireRealFolder(path);
    file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  } catch {
    return undefined;
  }
  try {
    const stats = fstatSync(file);
    return stats.isFile() && stats.size <= MAX_BYTES ? readFileSync(file, "utf8") : undefined;
  } finally {
    closeSync(file);
  }
}

export function remove(path: string): void {
  requireRealFolder(path);
  rmSync(path, { recursive: true, force: true });
}

/** Puts a private file in place of whatever is at `path`. A reader sees the old one or the new one, whole. */
export function replace(path: string, content: string): void {
  const draft = `${path}.${randomUUID()}`;
  requireRealFolder(path);
  try {
    writeFileSync(draft, content, { flag: "wx", mode: 0o600, flush: true });
    if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) remove(path);
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}
