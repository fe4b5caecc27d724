// Brings the work of other issues together, in Bulldog's object store.
import type { Contribution } from "../protocol/run-input.ts";
import type { Git } from "./git.ts";
import { mergeTrees } from "./merge.ts";

export interface Joined {
  commit: string;
  /** Files that now hold conflict markers, or one side's version where no marker fits. */
  conflicts: string[];
}

/** Merges another issue's base..commit into `head`. Returns nothing if it is there already. */
export async function joinWork(
  store: Git,
  head: string,
  { key, base, commit }: Contribution,
): Promise<Joined | undefined> {
  if (base === commit || (await store.ask(["merge-base", "--is-ancestor", commit, head])).code === 0) return undefined;
  const { tree, conflicts } = await mergeTrees(store, base, head, commit);
  return { conflicts, commit: await store.run(["commit-tree", tree, "-p", head, "-p", commit], `Merge ${key}\n`) };
}
