// Hidden checks run here, once the agent has stopped. The server and the runner never learn of them.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../host/home.ts";
import { endTree } from "../host/processes.ts";
import { redactorFor } from "../host/secrets.ts";
import { AMBIENT_VARIABLES, pickVariables } from "../host/variables.ts";
import type { Variables } from "../protocol/issue.ts";
import type { Receipt, Round } from "../protocol/proof.ts";
import type { IssueView } from "../protocol/views.ts";
import { CheckRoom, NOT_FOUND } from "../workspace/check-room.ts";
import { removeFolder } from "../workspace/checkout.ts";
import type { Git } from "../workspace/git.ts";
import { protectedOriginals } from "../workspace/protect.ts";
import { commitEntries, listChanges, type TreeEntry } from "../workspace/trees.ts";
import type { SuiteTask } from "./suite.ts";

export type Hidden = NonNullable<SuiteTask["hidden"]>;

async function storeFiles(store: Git, source: string, path: string): Promise<TreeEntry[]> {
  const stats = statSync(source);
  const mode = stats.mode & 0o100 ? "100755" : "100644";
  if (stats.isFile()) return [{ path, mode, id: await store.run(["hash-object", "-w", "--no-filters", "--", source]) }];
  const entries: TreeEntry[] = [];
  for (const name of readdirSync(source))
    entries.push(...(await storeFiles(store, join(source, name), join(path, name))));
  return entries;
}

/**
 * Runs them on the result, with its protected files put back. If they pass and nothing has yet failed without the
 * agent's work, they run on the base too. So they do if a program was not found: the base round throws if the machine
 * lacks it, which is no fault of the agent's. The sources of `files` are absolute.
 */
export async function runHidden(
  home: Home,
  { id, spec: given, summary, basis }: IssueView,
  captured: Variables,
  { checks, files }: Hidden,
): Promise<Receipt[]> {
  const spec = { ...given, checks };
  // An issue for a standing runner took nothing from this shell.
  const variables = {
    ...pickVariables(process.env, [...AMBIENT_VARIABLES, ...spec.env, ...spec.secrets]),
    ...captured,
  };
  const { base, subfolder } = spec.workspace;
  const site = { home, issueId: `hidden-${id}`, spec, variables, mark: home.mark(id, "hidden") };
  const room = new CheckRoom(site, { started() {}, ended() {} });
  const { store } = room;
  const added = await Promise.all(
    Object.entries(files).map(([path, source]) => storeFiles(store, source, join(subfolder, path))),
  );
  const run = async (round: Round, commit: string): Promise<Receipt[]> => {
    const originals = await protectedOriginals(store, spec, await listChanges(store, base, commit));
    const graded = await commitEntries(store, commit, [...originals, ...added.flat()], "With the hidden files");
    return redactorFor(spec, variables).value(await room.run(round, graded, new AbortController().signal));
  };
  // A campaign that was killed may have left these checks running.
  await endTree(site.mark);
  try {
    const receipts = await run("result", summary.commit ?? base);
    const needsBase =
      receipts.some(({ exitCode }) => exitCode === NOT_FOUND) ||
      (basis !== "verified" && receipts.every(({ status }) => status === "passed"));
    return needsBase ? [...receipts, ...(await run("base", base))] : receipts;
  } finally {
    await removeFolder(home.work(site.issueId));
  }
}
