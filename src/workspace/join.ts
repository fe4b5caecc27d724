// Three-way merges in Bulldog's object store, with no working tree.
import { BulldogError } from "../protocol/errors.ts";
import type { Contribution } from "../protocol/run-input.ts";
import type { Git } from "./git.ts";

/** Hanging our tree from `base` makes that the merge base. A conflicted file holds markers, or one side's version. */
export async function mergeTrees(
  store: Git,
  base: string,
  ours: string,
  theirs: string,
): Promise<{ tree: string; conflicts: string[] }> {
  const rebased = await store.run(["commit-tree", `${ours}^{tree}`, "-p", base], "The user's tree");
  const flags = ["--write-tree", "--name-only", "--no-messages", "-z"];
  const { code, stdout, stderr } = await store.ask(["merge-tree", ...flags, rebased, theirs]);
  const [tree = "", ...conflicts] = stdout.split("\0").filter(Boolean);
  if (code === 0 || (code === 1 && tree)) return { tree, conflicts };
  throw new BulldogError("git_failed", `git merge-tree failed (it needs git 2.38 or newer): ${stderr.split("\n")[0]}`);
}

/** Merges another issue's base..commit into `head`. Returns nothing if it is there already. */
export async function joinWork(
  store: Git,
  head: string,
  { key, base, commit }: Contribution,
): Promise<{ commit: string; conflicts: string[] } | undefined> {
  if (base === commit || (await store.isAncestor(commit, head))) return undefined;
  const { tree, conflicts } = await mergeTrees(store, base, head, commit);
  return { conflicts, commit: await store.run(["commit-tree", tree, "-p", head, "-p", commit], `Merge ${key}\n`) };
}
