// Repositories as people have them, taken through base, checkout, snapshot, branch and merge in this process.
import { execSync } from "node:child_process";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { captureBase } from "../../src/workspace/base.ts";
import { checkOut } from "../../src/workspace/checkout.ts";
import { publishBranch } from "../../src/workspace/deliver.ts";
import { Git } from "../../src/workspace/git.ts";
import { mergeResult } from "../../src/workspace/merge.ts";
import { findRepository, resolveCommit } from "../../src/workspace/repository.ts";
import { snapshot } from "../../src/workspace/snapshot.ts";
import { FULL } from "../support/suites.ts";
import { World } from "../support/world.ts";

const SAVE = "git add -A && git commit -qm More";
const SUBMODULE = `git init -q ../lib && (cd ../lib && echo old > l && ${SAVE}) && git -c protocol.file.allow=always submodule -q add ../lib lib && ${SAVE}`;

/** `before` and `after` run in the user's folder `cwd`, around the agent's `work`. */
async function roundTrip({ before = ":", cwd = ".", work = "echo new > a", after = ":" }) {
  const world = new World({ a: "old\n", b: "old\n", "d/c": "old\n" });
  vi.stubEnv("HOME", world.env.HOME);
  onTestFinished(() => vi.unstubAllEnvs());
  const sh = (line, folder = join(world.repo, cwd)) =>
    execSync(line, { cwd: folder, env: world.env, encoding: "utf8", stdio: "pipe" });
  sh(before, world.repo);
  const repository = await findRepository(join(world.repo, cwd));
  const [storePath, folder, index] = ["store", "tree", "index"].map((name) => join(world.root, name));
  const base = await captureBase(storePath, repository, await resolveCommit(repository), true);
  const store = Git.store(storePath);
  await checkOut(store, base.commit, folder, index);
  sh(work, folder);
  const result = await snapshot(store, { folder, index, excludes: "/dev/null" }, base.commit, "Work");
  await publishBranch(storePath, repository.root, base.commit, result, "bulldog/key");
  sh(after);
  const workspace = { repository: repository.root, base: base.commit };
  const outcome = await mergeResult(storePath, workspace, result, { key: "key", message: "Work" }).then(
    ({ applied }) => applied,
    ({ code, message }) => `${code}: ${message}`,
  );
  return { sh, outcome };
}

const CASES = {
  "a detached HEAD": { before: "git checkout -q --detach", ends: "commit" },
  "a linked worktree": { before: "git worktree add -q ../linked", cwd: "../linked", ends: "commit" },
  "a shallow clone": {
    before: `echo > e && ${SAVE} && git clone -q --depth=1 "file://$PWD" ../s`,
    cwd: "../s",
    ends: "commit",
  },
  "a sparse partial clone": {
    before: `git config uploadpack.allowFilter true && git clone -q --sparse --filter=blob:none "file://$PWD" ../s`,
    cwd: "../s",
    ends: "commit",
  },
  "a sparse checkout with edits": {
    before: "git sparse-checkout set x && echo mine > b",
    work: "echo new | tee a d/c",
    ends: "leaves out d/c",
    sees: "old\n",
  },
  "a new file outside a sparse checkout": {
    before: "git sparse-checkout set x && echo mine > b",
    work: "echo new > d/e",
    ends: "edits",
    look: "cat d/e",
  },
  "no identity": { before: "rm ~/.gitconfig && git config user.useConfigOnly true", ends: "commit" },
  autocrlf: {
    before: "git config core.autocrlf true && rm a b && git checkout -q . && printf 'mine\\r\\n' > b",
    ends: "edits",
    look: "cat a b",
    sees: "new\r\nmine\r\n",
  },
  safecrlf: {
    before: "git config core.autocrlf true && git config core.safecrlf true && echo mine > e",
    sees: "new\r\n",
    ends: "edits",
  },
  "hooks that fail": {
    before:
      "for h in pre-commit post-merge reference-transaction; do printf '#!/bin/sh\\nexit 1' > .git/hooks/$h; chmod +x .git/hooks/$h; done",
    ends: "commit",
  },
  "a signer that fails": {
    before: "git config commit.gpgSign true && git config gpg.program false",
    ends: "Nothing was applied. Get `git commit -S` to work",
    sees: "old\n",
  },
  "required signing": {
    before: `ssh-keygen -qN '' -t ed25519 -f ~/key && git config gpg.format ssh && git config user.signingKey ~/key && git config commit.gpgSign true`,
    ends: "commit",
    look: "git cat-file commit HEAD | grep -c ^gpgsig",
    sees: "1\n",
  },
  "a large binary": {
    before: `head -c 11000000 /dev/urandom > big && ${SAVE}`,
    work: "echo new >> big",
    ends: "commit",
    look: "tail -c 4 big",
  },
  "merge options": { before: "git config branch.main.mergeOptions --squash", ends: "commit", look: "git show HEAD:a" },
  "odd names": {
    before: `echo mine | tee ./-x ':(top)*' 'é "q"' "$(printf 'l\\nf')"`,
    work: `cat ./-x :* é* l?f > a`,
    ends: "edits",
    sees: "mine\n".repeat(4),
  },
  ...(process.platform === "linux" && {
    "a name that is not UTF-8": { before: `echo mine > "$(printf 'caf\\351')"`, ends: "commit" },
  }),
  "a folder turned into a link": {
    before: "mv d e && ln -s e d",
    work: "echo new > d/c",
    ends: "edits",
    look: "cat e/c",
  },
  "a folder turned into a file": { before: "rm -r d && echo new > d", work: "cp d a", ends: "edits" },
  "a file turned into a folder": { before: "rm b && mkdir b && echo new > b/x", work: "cp b/x a", ends: "edits" },
  "a credential just taken out of git": {
    before: `echo > .env && ${SAVE} && git rm -q --cached .env && echo .env > .gitignore && echo KEY=1 > .env`,
    work: "test -e .env || echo new > a",
    ends: "edits",
    look: "cat a .env",
    sees: "new\nKEY=1\n",
  },
  "an edit that is assumed unchanged": {
    after: "git update-index --assume-unchanged a && echo mine | tee a b",
    ends: "git_failed",
    sees: "mine\n",
  },
  "an edit to a skipped file": {
    after: "git update-index --skip-worktree a && echo mine | tee a b",
    ends: "git_failed",
    sees: "mine\n",
  },
  "an edit to a skipped file in a clean tree": {
    after: "git update-index --skip-worktree a && echo mine | tee a",
    ends: "git_failed",
    sees: "mine\n",
  },
  "a filter that fails halfway": {
    before: `echo 'b filter=f' > .gitattributes && ${SAVE} && git config filter.f.clean cat && git config filter.f.smudge 'grep old' && git config filter.f.required true`,
    work: "echo new | tee a aa b",
    ends: "git_failed",
    look: "cat a b; git status -s",
    sees: "old\nold\n",
  },
  "a changed submodule": {
    before: SUBMODULE,
    work: "echo new > lib/l",
    ends: "commit",
    look: "cat lib/l; git status -s",
  },
  "a changed submodule in a dirty tree": {
    before: `${SUBMODULE} && echo mine > b`,
    work: "echo new > lib/l",
    ends: "edits",
    look: "cat lib/l",
  },
  "edits in a submodule": { before: `${SUBMODULE} && echo new > lib/l`, work: "cp lib/l a", ends: "edits" },
  "a removed submodule": { before: `${SUBMODULE}`, work: "rm -rf lib .gitmodules; echo new > a", ends: "commit" },
  ...(execSync("git help --config").includes("reftable.lockTimeout") && {
    "a reftable that another git has locked": {
      before: 'git init -q --ref-format=reftable ../r && git -C ../r pull -q "$PWD"',
      cwd: "../r",
      work: "echo new > a; l=../r/.git/reftable/tables.list.lock; touch $l; (sleep 2; rm $l) >/dev/null 2>&1 &",
      ends: "commit",
    },
  }),
  ...(process.getuid() === 0 && {
    "another owner": { before: "git config --global safe.directory '*' && chown -R 1234 .", ends: "commit" },
  }),
};

const cases = Object.entries(CASES).filter(
  ([name]) => FULL || /halfway|signer|changed submodule|credential|link$/.test(name),
);

it.each(cases)("loses nothing with %s", async (_, { ends, look = "cat a", sees = "new\n", ...steps }) => {
  const { sh, outcome } = await roundTrip(steps);
  expect([outcome, sh(look)]).toEqual([expect.stringContaining(ends), sees]);
});
