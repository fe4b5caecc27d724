// The result, as the user gets it.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Git } from "./git.ts";
import { listChanges, SUBMODULE_MODE } from "./trees.ts";

/** Moves a branch in the user's repository forward to `commit`. It refuses to drop a commit of the user's. */
export async function publishBranch(
  storePath: string,
  repository: string,
  base: string,
  commit: string,
  branch: string,
): Promise<void> {
  const user = Git.user(repository);
  const hasSubmodules = existsSync(join(repository, ".gitmodules"));
  for (const { path, before, after } of hasSubmodules ? await listChanges(Git.store(storePath), base, commit) : []) {
    const submodule = join(repository, path);
    if (before.mode === SUBMODULE_MODE && after.mode === SUBMODULE_MODE && existsSync(join(submodule, ".git"))) {
      await publishBranch(storePath, submodule, before.id, after.id, branch);
    }
  }
  await user.fetch(storePath, `${commit}:refs/heads/${branch}`).catch(async (error) => {
    // Git refuses a branch that is checked out, even one that need not move.
    if ((await user.resolve(`refs/heads/${branch}`)) !== commit) throw error;
  });
}

/** The agent's work alone, as a patch that `git apply` takes. */
export function streamDiff(storePath: string, base: string, commit: string): AsyncGenerator<Buffer> {
  return Git.store(storePath).stream([
    "-c",
    "core.quotePath=false",
    "diff-tree",
    "--patch",
    "--binary",
    "--find-renames",
    base,
    commit,
  ]);
}
