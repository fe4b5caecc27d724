import { execFile } from "node:child_process";
import { hash } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { copyFile, mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Git } from "./git.ts";
import { listSubmodules } from "./trees.ts";

/** Where Bulldog keeps its index for a submodule of the tree that `index` describes. */
export function submoduleIndex(index: string, path: string): string {
  return `${index}-${hash("sha256", path).slice(0, 8)}`;
}

/** True if a path in a checkout is a folder, and no link leads it elsewhere. */
export function isInPlace(folder: string, path: string): boolean {
  const inner = join(folder, path);
  return existsSync(`${inner}/`) && realpathSync(inner) === join(realpathSync(folder), path);
}

/** Gives a checkout a repository of its own that borrows the store's objects. Bulldog never reads it back. */
async function addRepository(store: Git, commit: string, folder: string, index: string): Promise<void> {
  const git = join(folder, ".git");
  const format = commit.length === 64 ? "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n" : "";
  await rm(git, { recursive: true, force: true });
  await Promise.all(["objects/info", "refs/heads"].map((path) => mkdir(join(git, path), { recursive: true })));
  await Promise.all([
    writeFile(join(git, "HEAD"), "ref: refs/heads/main\n"),
    writeFile(join(git, "refs/heads/main"), `${commit}\n`),
    writeFile(join(git, "config"), `[core]\n${format}[user]\nname = Bulldog\nemail = bulldog@localhost\n`),
    writeFile(join(git, "objects/info/alternates"), `${join(store.cwd, "objects")}\n`),
    copyFile(index, join(git, "index")),
    existsSync(join(store.cwd, "shallow")) && copyFile(join(store.cwd, "shallow"), join(git, "shallow")),
  ]);
}

/** Writes a commit's files, and those of its submodules, into a folder. `index` is Bulldog's own, outside it. */
export async function checkOut(store: Git, commit: string, folder: string, index: string): Promise<void> {
  await Promise.all([mkdir(folder, { recursive: true }), rm(index, { force: true })]);
  const [submodules] = await Promise.all([
    listSubmodules(store, commit),
    store.inTree(folder, index).run(["-c", "checkout.workers=0", "read-tree", "-u", "--reset", commit]),
  ]);
  await addRepository(store, commit, folder, index);
  for (const { path, id } of submodules) {
    if (await store.resolve(`${id}^{commit}`))
      await checkOut(store, id, join(folder, path), submoduleIndex(index, path));
  }
}

/** Brings a saved checkout's files, and those of its submodules, to another commit. Ignored files stay. */
export async function moveCheckout(store: Git, commit: string, folder: string, index: string): Promise<void> {
  await store.inTree(folder, index).run(["read-tree", "-u", "--reset", commit]);
  for (const { path, id } of await listSubmodules(store, commit)) {
    if (isInPlace(folder, path) && (await store.resolve(`${id}^{commit}`)))
      await moveCheckout(store, id, join(folder, path), submoduleIndex(index, path));
  }
}

/** The topmost files and folders that the index does not know, whether ignored or not. */
export function listUntracked(git: Git): Promise<string[]> {
  return git.list(["ls-files", "--others", "--directory", "-z"]);
}

/** Removes a folder, also where a tool has made parts of it read-only, as Go does with its module cache. */
export async function removeFolder(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true });
  await remove().catch(async () => {
    await promisify(execFile)("chmod", ["-R", "u+rwX", folder]);
    await remove();
  });
}
