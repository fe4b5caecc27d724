import { existsSync, lstatSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { BulldogError } from "../protocol/errors.ts";
import type { WorkspaceSpec } from "../protocol/issue.ts";
import { nameSome } from "../protocol/text.ts";
import { branchOf, type MergeOutcome } from "../protocol/views.ts";
import { captureBase } from "./base.ts";
import { BULLDOG_IDENTITY, Git } from "./git.ts";
import { mergeTrees } from "./join.ts";
import { findRepository, resolveCommit } from "./repository.ts";
import { ancestors, commitTree, listChanges, SUBMODULE_MODE, type TreeChange, withScratchIndex } from "./trees.ts";
import { fileAt, undoOnFailure } from "./undo.ts";

const UNFINISHED = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];

function conflict(paths: string[], advice = "Move or stash those changes, and merge again."): BulldogError {
  const cause = `The result conflicts with your changes in ${nameSome(paths)}.`;
  return new BulldogError("merge_conflict", `${cause} Nothing was applied. ${advice}`);
}

const howToResolve = (key: string): string =>
  `Resolve it in \`git merge ${branchOf(key)}\`, or leave that to an agent: \`bulldog run "Resolve the conflicts" --after ${key}\`.`;

async function gitPaths(user: Git, names: string[]): Promise<string[]> {
  const paths = await user.run(["rev-parse", ...names.flatMap((name) => ["--git-path", name])]);
  return paths.split("\n").map((path) => resolve(user.cwd, path));
}

/** Git overwrites an ignored file without asking, so what stands in the way of a new file is found here. */
async function findObstacles(user: Git, changes: TreeChange[]): Promise<string[]> {
  const deleted = new Set(changes.filter(({ operation }) => operation === "delete").map(({ path }) => path));
  const obstacles: string[] = [];
  for (const { path } of changes.filter(({ operation }) => operation === "create")) {
    for (const part of ancestors(path).reverse().slice(1)) {
      const found = lstatSync(join(user.cwd, part), { throwIfNoEntry: false });
      if (!found || deleted.has(part)) break;
      if (found.isDirectory() && part !== path) continue;
      const strays = found.isDirectory()
        ? await user.list(["--literal-pathspecs", "ls-files", "--others", "-z", "--", part])
        : [part];
      obstacles.push(...strays.filter((stray) => !deleted.has(stray)));
      break;
    }
  }
  return obstacles;
}

/** The checked-out submodules that must move, each with its new commit. Throws if anything is in the way. */
async function planCheckouts(store: Git, user: Git, changes: TreeChange[]): Promise<[Git, string][]> {
  const obstacles = await findObstacles(user, changes);
  if (obstacles.length > 0) throw conflict(obstacles);
  const moves: [Git, string][] = [];
  for (const { path, before, after } of changes) {
    const inner = Git.user(join(user.cwd, path));
    if (before.mode !== SUBMODULE_MODE || after.mode !== SUBMODULE_MODE || !existsSync(join(inner.cwd, ".git")))
      continue;
    if ((await inner.resolve("HEAD")) !== before.id) throw conflict([path]);
    await inner.fetch(store.cwd, after.id);
    moves.push(
      [inner, after.id],
      ...(await planCheckouts(store, inner, await listChanges(store, before.id, after.id))),
    );
  }
  return moves;
}

/** An uncommitted edit needs a file to be in, and git would skip one outside a sparse checkout without a word. */
function requireCheckedOut(root: string, changes: TreeChange[]): void {
  const absent = changes
    .filter(({ operation, before }) => operation !== "create" && before.mode !== SUBMODULE_MODE)
    .map(({ path }) => path)
    .filter((path) => !fileAt(join(root, path)));
  if (absent.length === 0) return;
  const advice = "Nothing was applied. Commit or stash your changes and merge again.";
  throw new BulldogError("merge_conflict", `Your checkout leaves out ${nameSome(absent)}. ${advice}`);
}

async function applyAsCommit(user: Git, merged: string, head: string, message: string): Promise<string> {
  const hasIdentity = (await user.ask(["var", "GIT_COMMITTER_IDENT"])).code === 0;
  const signs = (await user.ask(["config", "--bool", "commit.gpgSign"])).stdout.trim() === "true";
  const committer = hasIdentity ? user : user.with(BULLDOG_IDENTITY);
  const commit = await committer
    .run(["commit-tree", ...(signs ? ["-S"] : []), `${merged}^{tree}`, "-p", head], `${message}\n`)
    .catch((cause) => {
      if (!signs) throw cause;
      const advice = "Nothing was applied. Get `git commit -S` to work here, or unset commit.gpgSign, and merge again.";
      throw new BulldogError("git_failed", `The commit could not be signed (${cause.message}). ${advice}`, { cause });
    });
  await committer.run(["merge", "--quiet", "--ff-only", "--no-squash", "--no-verify-signatures", commit]);
  return commit;
}

/** Uses a copy of the index, so that what the user has staged stays as it is. */
function applyAsEdits(user: Git, ours: string, merged: string): Promise<void> {
  return withScratchIndex(async (index) => {
    const [realIndex = ""] = await gitPaths(user, ["index"]);
    await copyFile(realIndex, index);
    const git = user.with({ GIT_INDEX_FILE: index });
    await git.run(["read-tree", "--reset", ours]);
    await git.run(["update-index", "-q", "--refresh"]);
    await git.run(["read-tree", "-m", "-u", "--no-sparse-checkout", ours, merged]);
  });
}

/** Applies base..result to the user's working tree, all or nothing. */
export async function mergeResult(
  storePath: string,
  workspace: WorkspaceSpec,
  result: string,
  { key, message }: { key: string; message: string },
): Promise<MergeOutcome> {
  const repository = await findRepository(workspace.repository);
  const user = Git.user(repository.root);
  const store = Git.store(storePath);
  if ((await gitPaths(user, UNFINISHED)).some(existsSync)) {
    throw new BulldogError(
      "merge_conflict",
      "A git merge, rebase or cherry-pick is under way. Finish or abort it first.",
    );
  }
  const head = await resolveCommit(repository, undefined);
  const ours = await captureBase(storePath, repository, head, true);
  const { tree, conflicts } = await mergeTrees(store, workspace.base, ours.commit, result);
  if (conflicts.some((path) => ours.uncommitted.includes(path))) throw conflict(conflicts);
  if (conflicts.length > 0) throw conflict(conflicts, howToResolve(key));
  const changes = await listChanges(store, ours.commit, tree);
  const outcome = {
    paths: changes.map(({ path }) => path),
    sameAsChecked: tree === (await store.resolve(`${result}^{tree}`)),
  };
  if (changes.length === 0) return { ...outcome, applied: "nothing", commit: null };
  const isClean = ours.uncommitted.length === 0;
  if (!isClean) requireCheckedOut(user.cwd, changes);
  const submodules = await planCheckouts(store, user, changes);

  const merged = await commitTree(store, tree, ours.commit, message);
  await user.fetch(storePath, merged);
  const commit = await undoOnFailure(user.cwd, outcome.paths, () =>
    isClean ? applyAsCommit(user, merged, head, message) : applyAsEdits(user, ours.commit, merged).then(() => null),
  );
  for (const [submodule, id] of submodules) await submodule.run(["checkout", "--quiet", "--detach", id]);
  return { ...outcome, applied: isClean ? "commit" : "edits", commit };
}
