import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { isInPlace, submoduleIndex } from "./checkout.ts";
import { type Git, nulSeparated } from "./git.ts";
import { commitTree, listSubmodules, setEntries, type TreeEntry } from "./trees.ts";

export interface SnapshotSource {
  folder: string;
  /** Bulldog's own index of the folder. */
  index: string;
  /** A file of ignore rules that apply besides the repository's own. */
  excludes: string;
}

const others = (excludes: string): string[] => [
  "-c",
  `core.excludesFile=${excludes}`,
  "ls-files",
  "--others",
  "--exclude-standard",
  "-z",
];

/**
 * Git would save a nested repository as a pointer and lose its files. It treats a folder as ordinary once the
 * index has an entry in it, so each gets a placeholder, which `add` then drops as a deleted file.
 */
async function openNestedRepositories(git: Git, excludes: string): Promise<void> {
  for (;;) {
    const nested = (await git.list(others(excludes))).filter((path) => path.endsWith("/"));
    if (nested.length === 0) return;
    const id = await git.run(["hash-object", "-w", "--stdin"]);
    await setEntries(
      git,
      nested.map((path) => ({ mode: "100644", id, path: `${path}.bulldog-placeholder` })),
    );
  }
}

/** Saves a checkout's files as a commit on top of `parent`, whatever the agent did to its own `.git`. */
export async function snapshot(store: Git, source: SnapshotSource, parent: string, message: string): Promise<string> {
  const { folder, index, excludes } = source;
  const git = store.inTree(folder, index);
  // Only this process uses the index, so a lock on it was left by a crash.
  await rm(`${index}.lock`, { force: true });
  const kept: TreeEntry[] = [];
  const removed: TreeEntry[] = [];
  for (const entry of await listSubmodules(store, parent)) {
    const inner = { folder: join(folder, entry.path), index: submoduleIndex(index, entry.path), excludes };
    if (!isInPlace(folder, entry.path)) removed.push({ ...entry, mode: "000000" });
    else if (!existsSync(inner.index)) kept.push(entry);
    else kept.push({ ...entry, id: await snapshot(store, inner, entry.id, message) });
  }
  await setEntries(git, [...kept, ...removed]);
  await openNestedRepositories(git, excludes);
  // Submodules stay out of `add`, which would run git under the configuration that the agent left in them.
  const pathspecs = nulSeparated([".", ...kept.map(({ path }) => `:(exclude,literal)${path}`)]);
  await git.run(
    ["-c", `core.excludesFile=${excludes}`, "add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul"],
    pathspecs,
  );
  return commitTree(store, await git.run(["write-tree"]), parent, message);
}

/** What the last snapshot left out by an ignore rule. Before it, git would not look in folders that are new. */
export function listIgnored(store: Git, { folder, index, excludes }: SnapshotSource): Promise<string[]> {
  return store.inTree(folder, index).list([...others(excludes), "--ignored", "--directory", "--no-empty-directory"]);
}
