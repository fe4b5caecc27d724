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

export interface Snapshot {
  commit: string;
  /** What it leaves out because an ignore rule matches it. */
  ignored: string[];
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
export async function snapshot(store: Git, source: SnapshotSource, parent: string, message: string): Promise<Snapshot> {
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
    else kept.push({ ...entry, id: (await snapshot(store, inner, entry.id, message)).commit });
  }
  await setEntries(git, [...kept, ...removed]);
  await openNestedRepositories(git, excludes);
  // Submodules stay out of `add`, which would run git under the configuration that the agent left in them.
  const pathspecs = nulSeparated([".", ...kept.map(({ path }) => `:(exclude,literal)${path}`)]);
  const add = ["-c", `core.excludesFile=${excludes}`, "add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul"];
  await git.run(add, pathspecs);
  const [ignored, tree] = await Promise.all([
    // Only after `add`: git does not look for ignored files in a folder that is new to the index.
    git.list([...others(excludes), "--ignored", "--directory", "--no-empty-directory"]),
    git.run(["write-tree"]),
  ]);
  return { commit: await commitTree(store, tree, parent, message), ignored };
}
