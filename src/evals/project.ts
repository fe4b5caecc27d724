// Each task gets a repository of its own with one commit, so that no history shows the hidden files or the answer.
import { existsSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import type { Home } from "../host/home.ts";
import { isInside, realPath } from "../host/sandbox.ts";
import { captureBase } from "../workspace/base.ts";
import { checkOut } from "../workspace/checkout.ts";
import { BULLDOG_IDENTITY, Git } from "../workspace/git.ts";
import { findRepository, type Repository, resolveCommit } from "../workspace/repository.ts";
import { listSubmodules } from "../workspace/trees.ts";
import type { SuiteTask } from "./suite.ts";

export interface Origin {
  repository: Repository;
  commit: string;
}

/** `folder` holds the suite. A task that only has `files` comes from nowhere. */
export async function findOrigin(task: SuiteTask, folder: string): Promise<Origin | null> {
  if (task.files && !task.repository && !task.from) return null;
  const found = await findRepository(resolve(folder, task.repository ?? "."));
  const repository = task.repository ? found : { ...found, subfolder: "" };
  return { repository, commit: await resolveCommit(repository, task.from) };
}

/** Writes `files` into a folder, and makes all that it holds the first commit of a new repository. */
export async function makeRepository(folder: string, files: Record<string, string>, message: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await rm(join(folder, name), { force: true });
    await writeFile(join(folder, name), content, {
      mode: name.endsWith(".sh") || content.startsWith("#!") ? 0o755 : 0o644,
    });
  }
  const git = Git.user(folder).with({ ...BULLDOG_IDENTITY, GIT_CONFIG_GLOBAL: "/dev/null" });
  await git.run(["init", "--quiet", "--initial-branch=main"]);
  await git.run(["add", "--force", "."]);
  await git.run(["commit", "--quiet", "--allow-empty", `--message=${message}`]);
}

/** Those of a checkout of `commit`: its own, and its submodules'. */
async function gitFolders(store: Git, commit: string): Promise<string[]> {
  const folders = [".git"];
  for (const { path, id } of await listSubmodules(store, commit))
    if (await store.resolve(`${id}^{commit}`))
      folders.push(...(await gitFolders(store, id)).map((inner) => join(path, inner)));
  return folders;
}

/** Makes the task's repository at `root` unless it is there, without the `secret` paths. Returns where to work in it. */
export async function makeProject(
  home: Home,
  root: string,
  task: SuiteTask,
  origin: Origin | null,
  secret: string[],
): Promise<string> {
  const subfolder = origin?.repository.subfolder ?? "";
  if (existsSync(root)) return join(root, subfolder);
  const draft = `${root}.draft`;
  await rm(draft, { recursive: true, force: true });
  if (origin) {
    const { repository, commit } = origin;
    const store = Git.store(home.store(repository.storeId));
    await captureBase(store.cwd, repository, commit, false);
    await checkOut(store, commit, draft, `${root}.index`);
    const inside = secret.filter((path) => isInside(dirname(path), repository.root));
    const unwanted = [...(await gitFolders(store, commit)), ...inside.map((each) => relative(repository.root, each))];
    for (const path of unwanted.map((name) => join(draft, name)))
      if (isInside(realPath(dirname(path)), realPath(draft))) await rm(path, { recursive: true, force: true });
  }
  const files = Object.entries(task.files ?? {}).map(([name, content]) => [join(subfolder, name), content]);
  await mkdir(join(draft, subfolder), { recursive: true });
  await makeRepository(draft, Object.fromEntries(files), "Start");
  await rename(draft, root);
  return join(root, subfolder);
}
