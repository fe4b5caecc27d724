import { hash } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import which from "which";
import { BulldogError } from "../protocol/errors.ts";
import { Git } from "./git.ts";

/** The user's repository, as seen from the folder where a command was given. */
export interface Repository {
  root: string;
  subfolder: string;
  objectFormat: string;
  /** Linked worktrees of one repository share a store. */
  storeId: string;
}

export async function findRepository(cwd: string): Promise<Repository> {
  if (!existsSync(cwd) || !statSync(cwd).isDirectory()) {
    throw new BulldogError("not_a_repository", `${cwd} is not a folder. Give --cwd a folder in a git repository.`);
  }
  if (!which.sync("git", { nothrow: true })) {
    throw new BulldogError("git_missing", "git is not on PATH. Install git 2.38 or newer.");
  }
  const facts = ["--show-toplevel", "--show-prefix", "--show-object-format", "--git-common-dir"];
  const { code, stdout, stderr } = await Git.user(cwd).ask(["rev-parse", "--path-format=absolute", ...facts]);
  if (code !== 0) {
    const reason = stderr.split("\n")[0]?.replace("fatal: ", "");
    throw new BulldogError(
      "not_a_repository",
      `${cwd} is not in a git working tree (${reason}). Run from one, or give --cwd.`,
    );
  }
  const [root = "", prefix = "", objectFormat = "", gitFolder = ""] = stdout.split("\n");
  const storeId = hash("sha256", `${objectFormat} ${gitFolder}`).slice(0, 16);
  return { root, subfolder: prefix.replace(/\/$/, ""), objectFormat, storeId };
}

/** Git cannot keep a branch `bulldog` beside `bulldog/<key>`. */
export async function requireBranchRoom({ root }: Repository): Promise<void> {
  if (!(await Git.user(root).resolve("refs/heads/bulldog"))) return;
  const advice = "Rename it with `git branch -m bulldog NAME`.";
  throw new BulldogError("bad_usage", `Your branch bulldog leaves no room for bulldog/<key>. ${advice}`);
}

export async function resolveCommit(repository: Repository, from: string | undefined): Promise<string> {
  const commit = await Git.user(repository.root).resolve(`${from ?? "HEAD"}^{commit}`);
  if (commit) return commit;
  if (from)
    throw new BulldogError(
      "unknown_revision",
      `--from ${from} names no commit in this repository. Give a branch, tag or commit, and fetch it first.`,
    );
  throw new BulldogError("no_commit", "This repository has no commit yet. Make a first one with `git commit`.");
}
