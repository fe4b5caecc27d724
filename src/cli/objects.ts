// Moves git objects between the user's repository and the server. With a local server they share one store.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { BulldogClient } from "../client/client.ts";
import { Home, readIfPresent, writePrivate } from "../host/home.ts";
import { BulldogError, toFailure } from "../protocol/errors.ts";
import type { WorkspaceSpec } from "../protocol/issue.ts";
import type { IssueView } from "../protocol/views.ts";
import { captureBase } from "../workspace/base.ts";
import { publishBranch } from "../workspace/deliver.ts";
import { Git } from "../workspace/git.ts";
import { holds, listHoldings, pack, toChunks, unpack } from "../workspace/parcel.ts";
import { findRepository, type Repository, resolveCommit } from "../workspace/repository.ts";
import { progress } from "./output.ts";
import { isRemote } from "./remote.ts";

const storeOf = ({ storeId }: Pick<Repository, "storeId">): string => new Home().create().store(storeId);
/** Holds what a team server calls the repository: its first commit, which colleagues' clones share. */
const nameFile = (store: string): string => join(store, "team-id");

/**
 * Gets `base`, which `captureBase` made of `workspace.base`, to the server. Returns the issue's workspace.
 * With `ownId`, it goes to a store of that name, and not to the repository's.
 */
export async function sendBase(
  client: BulldogClient,
  workspace: WorkspaceSpec,
  base: string,
  ownId?: string,
): Promise<WorkspaceSpec> {
  if (!isRemote()) return { ...workspace, base };
  const store = storeOf(workspace);
  const storeId =
    ownId ??
    readIfPresent(nameFile(store)) ??
    (await Git.store(store).run(["rev-list", "--first-parent", "--max-parents=0", base]));
  writePrivate(nameFile(store), storeId);
  const theirs = await client.listObjects(storeId);
  if (!theirs.commits.includes(base))
    for await (const chunk of toChunks(pack(store, [workspace.base, base], theirs)))
      await client.putChunk(storeId, chunk);
  return { ...workspace, storeId, base };
}

/** The repository that the issue was made in, if that was here, or else the clone of it around the current folder. */
async function findClone({ key, spec }: IssueView): Promise<Repository> {
  const { repository, storeId, base } = spec.workspace;
  const own = await findRepository(repository).catch(() => undefined);
  if (own && (own.storeId === storeId || readIfPresent(nameFile(storeOf(own))) === storeId)) return own;
  const here = await findRepository(process.cwd()).catch(() => undefined);
  for (const commit of [storeId, base])
    if (here && (await Git.user(here.root).resolve(`${commit}^{commit}`))) return here;
  const message = isRemote()
    ? `Run \`bulldog wait ${key}\` in a clone of its repository, for the branch.`
    : `Issue ${key} was made in ${repository}, which is gone. Go to where that repository is now, and merge again.`;
  throw new BulldogError("not_a_repository", message);
}

export async function fetchInto(client: BulldogClient, issue: IssueView, store: string): Promise<void> {
  const { workspace } = issue.spec;
  const wants = [workspace.base, issue.summary.commit ?? workspace.base];
  if (!(await holds(store, wants)))
    await unpack(store, await client.getParcel(issue.id, { wants, holdings: await listHoldings(store) }));
}

/** The issue's repository on this machine, and a store here that has its base and its result. */
export async function fetchResult(client: BulldogClient, issue: IssueView): Promise<{ store: string; root: string }> {
  const { workspace } = issue.spec;
  if (!isRemote()) {
    const root = existsSync(workspace.repository) ? workspace.repository : (await findClone(issue)).root;
    return { store: storeOf(workspace), root };
  }
  const clone = await findClone(issue);
  const store = storeOf(clone);
  if (!existsSync(store)) await captureBase(store, clone, await resolveCommit(clone, undefined), false);
  await fetchInto(client, issue, store);
  return { store, root: clone.root };
}

/** Does for a team server what a local one does itself. A failure is told, and leaves the verdict as it is. */
export async function bringBranch(client: BulldogClient, issue: IssueView): Promise<void> {
  const { branch, commit } = issue.summary;
  if (!isRemote() || !branch || !commit) return;
  await fetchResult(client, issue)
    .then(({ store, root }) => publishBranch(store, root, issue.spec.workspace.base, commit, branch))
    .catch((error) =>
      progress(`The work is on the server, but ${branch} was not updated here. ${toFailure(error).message}`),
    );
}
