// Reading and making commits in Bulldog's object store, with no working tree.

import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, posix } from "node:path";
import type { FileChange } from "../protocol/proof.ts";
import { withoutControls } from "../protocol/text.ts";
import { type Git, nulSeparated } from "./git.ts";

export const SUBMODULE_MODE = "160000";

/** A file, link or submodule in a tree. Mode 000000 stands for none. */
export interface TreeEntry {
  path: string;
  mode: string;
  id: string;
}

export interface TreeChange extends FileChange {
  before: TreeEntry;
  after: TreeEntry;
}

/** A path from the repository's root. One that starts with a slash already is. */
export function inFolder(folder: string, path: string): string {
  return posix.resolve("/", folder, path).slice(1);
}

/** A folder and those above it, ending with the root, "". */
export function ancestors(folder: string): string[] {
  return folder === "" ? [""] : [folder, ...ancestors(inFolder(folder, ".."))];
}

export async function listTree(store: Git, commit: string, ...flags: string[]): Promise<TreeEntry[]> {
  return (await store.list(["ls-tree", "-r", "-z", "--full-tree", ...flags, commit])).map((line) => {
    const [mode = "", , id = ""] = line.split(/[ \t]/, 3);
    return { mode, id, path: line.slice(line.indexOf("\t") + 1) };
  });
}

export async function listSubmodules(store: Git, commit: string): Promise<TreeEntry[]> {
  // Only a tree listing shows them, and the folders alone make a short one.
  return (await listTree(store, commit, "-d")).filter(({ mode }) => mode === SUBMODULE_MODE);
}

export async function listChanges(store: Git, from: string, to: string): Promise<TreeChange[]> {
  const fields = await store.list(["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to]);
  return Array.from({ length: fields.length / 2 }, (_, at) => {
    const [oldMode = "", mode = "", oldId = "", id = "", status] = (fields[2 * at] ?? "").slice(1).split(" ");
    const path = fields[2 * at + 1] ?? "";
    const operation = status === "A" ? "create" : status === "D" ? "delete" : "modify";
    return { path, operation, before: { path, mode: oldMode, id: oldId }, after: { path, mode, id } };
  });
}

export function readBlob(store: Git, entry: TreeEntry): Promise<string> {
  return store.run(["cat-file", "blob", entry.id]);
}

export async function setEntries(git: Git, entries: TreeEntry[]): Promise<void> {
  if (entries.length === 0) return;
  const lines = entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}`);
  await git.run(["update-index", "-z", "--replace", "--index-info"], nulSeparated(lines));
}

export async function withScratchIndex<T>(use: (index: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "bulldog-index-"));
  try {
    return await use(join(folder, "index"));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Commits a tree on top of `parent`, or returns `parent` if that already has this tree. */
export async function commitTree(store: Git, tree: string, parent: string, message: string): Promise<string> {
  if (tree === (await store.resolve(`${parent}^{tree}`))) return parent;
  return store.run(["commit-tree", tree, "-p", parent], `${withoutControls(message)}\n`);
}

/** A commit like `parent` but for the entries given. */
export function commitEntries(store: Git, parent: string, entries: TreeEntry[], message: string): Promise<string> {
  return withScratchIndex(async (index) => {
    const git = store.with({ GIT_INDEX_FILE: index });
    await git.run(["read-tree", parent]);
    await setEntries(git, entries);
    return commitTree(store, await git.run(["write-tree"]), parent, message);
  });
}
