// Copies the user's work into Bulldog's own object store. Nothing in the user's repository is written.
import { existsSync, lstatSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import picomatch from "picomatch";
import { Git, nulSeparated } from "./git.ts";
import type { Repository } from "./repository.ts";
import { commitTree, listSubmodules, setEntries, type TreeEntry, withScratchIndex } from "./trees.ts";

const MAX_UNTRACKED_BYTES = 10 * 1024 * 1024;

const looksLikeCredential = picomatch(
  [
    "**/{.env,.env.*,*.env,.envrc,.netrc,.npmrc,.pypirc,.pgpass,.git-credentials}",
    "**/{id_rsa,id_dsa,id_ecdsa,id_ed25519,credentials,kubeconfig}",
    "**/*.{pem,key,p12,pfx,jks,keystore,tfvars,tfstate}",
    "**/{credentials,secret,secrets,service-account,service_account,client_secret}*.{json,yml,yaml,toml,txt,ini}",
    "**/{.ssh,.aws,.gnupg}/**",
  ],
  { dot: true, nocase: true, ignore: "**/.env.{example,sample,template}" },
);

export interface CapturedBase {
  commit: string;
  /** Files whose unsaved state went into the base. */
  uncommitted: string[];
  leftOut: { path: string; reason: string }[];
}

/** Made beside its place and renamed into it, so that runs started together end up with one store. */
export async function createStore(path: string, objectFormat: string): Promise<void> {
  if (existsSync(path)) return;
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const draft = await mkdtemp(`${path}.`);
  await Git.store(draft).run(["init", "--quiet", "--bare", "--template=", `--object-format=${objectFormat}`]);
  await rename(draft, path).catch(async (error) => {
    await rm(draft, { recursive: true });
    if (!existsSync(path)) throw error;
  });
}

export const baseRef = (commit: string): string => `refs/bases/${commit}`;

async function copyHistory(store: Git, root: string, commit: string): Promise<void> {
  if (await store.resolve(baseRef(commit))) return;
  // A partial clone lacks old file contents, so only its newest commit can be copied.
  const partial = await Git.user(root).ask(["config", "--get-regexp", String.raw`^remote\..*\.promisor$`]);
  const reach = partial.code === 0 ? "--depth=1" : "--update-shallow";
  // The user's git has accepted this repository, perhaps by a `safe.directory` that the store's git cannot see.
  const source = "--upload-pack=git -c 'safe.directory=*' -c pack.compression=0 upload-pack";
  // Packed objects travel as they are. Each end would compress a loose one anew, at 30 MB a second.
  const plain = store.with({
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: "core.looseCompression",
    GIT_CONFIG_VALUE_0: "0",
  });
  for (let tries = 1; ; tries++) {
    try {
      return await plain.fetch(root, source, reach, `+${commit}:${baseRef(commit)}`);
    } catch (error) {
      // Fetches that run together contend for the ref and for the list of shallow commits.
      if (await store.resolve(baseRef(commit))) return;
      if (tries === 5) throw error;
      await sleep(tries * 100 * Math.random());
    }
  }
}

/** `state` is the two letters that `git status` gives. */
function reasonToLeaveOut(root: string, state: string, path: string): string | undefined {
  if (path.includes("\ufffd") && !existsSync(join(root, path))) return "its name is not UTF-8";
  if (state !== "??") return undefined;
  if (path.endsWith("/")) return "a repository of its own";
  if (looksLikeCredential(path)) return "looks like a credential";
  // It may have gone since, as an editor's swap file does.
  const size = lstatSync(join(root, path), { throwIfNoEntry: false })?.size ?? 0;
  return size > MAX_UNTRACKED_BYTES ? "over 10 MB" : undefined;
}

/** Copies each checked-out submodule of a commit. With `unsaved`, returns those that differ from it. */
async function captureSubmodules(store: Git, root: string, base: CapturedBase, unsaved: boolean): Promise<TreeEntry[]> {
  const moved: TreeEntry[] = [];
  for (const entry of await listSubmodules(store, base.commit)) {
    const folder = join(root, entry.path);
    const head =
      existsSync(join(folder, ".git")) && (await Git.user(folder).resolve(`${unsaved ? "HEAD" : entry.id}^{commit}`));
    if (!head) continue;
    const inner = await capture(store, folder, head, unsaved);
    base.leftOut.push(...inner.leftOut.map((file) => ({ ...file, path: join(entry.path, file.path) })));
    if (inner.commit !== entry.id) moved.push({ ...entry, id: inner.commit });
  }
  return moved;
}

async function capture(store: Git, root: string, head: string, unsaved: boolean): Promise<CapturedBase> {
  const user = Git.user(root);
  const status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all"];
  const [lines] = await Promise.all([unsaved ? user.list(status) : [], copyHistory(store, root, head)]);
  const base: CapturedBase = { commit: head, uncommitted: [], leftOut: [] };
  const paths = new Set<string>();
  // A deleted path is never read: `git rm --cached` leaves the file, and a link may have replaced its folder.
  const deleted = new Set<string>();
  for (const line of lines) {
    const [state, path] = [line.slice(0, 2), line.slice(3)];
    const reason = reasonToLeaveOut(root, state, path);
    if (reason) base.leftOut.push({ path, reason });
    else (/^(D |[^U]D)$/.test(state) ? deleted : paths).add(path);
  }
  const moved = await captureSubmodules(store, root, base, unsaved);
  const uncommitted = [...new Set([...paths, ...deleted]), ...moved.map((entry) => entry.path)];
  if (uncommitted.length === 0) return base;
  const tree = await withScratchIndex(async (index) => {
    // The user's configuration decides line ends and filters, while the objects land in the store.
    const git = user.with({ GIT_INDEX_FILE: index, GIT_OBJECT_DIRECTORY: join(store.cwd, "objects") });
    await git.run(["read-tree", head]);
    if (deleted.size > 0)
      await git.run(["update-index", "--force-remove", "-z", "--stdin"], nulSeparated([...deleted]));
    await git.run(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], nulSeparated([...paths]));
    await setEntries(git, moved);
    return git.run(["write-tree"]);
  });
  const commit = await commitTree(store, tree, head, "Uncommitted work, saved by Bulldog as the base of an issue");
  await store.run(["update-ref", baseRef(commit), commit]);
  return { ...base, commit, uncommitted };
}

/** Copies `commit` into the store. With `unsaved`, the working tree's changes become one commit on top. */
export async function captureBase(
  storePath: string,
  repository: Repository,
  commit: string,
  unsaved: boolean,
): Promise<CapturedBase> {
  await createStore(storePath, repository.objectFormat);
  return capture(Git.store(storePath), repository.root, commit, unsaved);
}
