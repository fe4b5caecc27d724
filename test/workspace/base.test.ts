import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import which from "which";
import { captureBase } from "../../src/workspace/base.ts";
import { findRepository } from "../../src/workspace/repository.ts";
import { SANDBOX } from "../support/suites.ts";
import {
  BROKEN,
  CHECK,
  FINISH,
  FIX,
  FIXED,
  PROJECT,
  promptsOf,
  TEST,
  WarmWorld,
  World,
  writeFiles,
} from "../support/world.ts";

const filesOn = (world, revision) => world.git("ls-tree", "-r", "--name-only", revision).split("\n");

describe("the base", () => {
  it("is the working tree as it stands, less credentials and large files, and the user's state is untouched", async () => {
    const world = new WarmWorld({ ...PROJECT, "test/add.test.js": "", "old.txt": "old" });
    world.write({
      "test/add.test.js": TEST,
      "staged.txt": "staged",
      ".env": "KEY=1",
      "big.bin": Buffer.alloc(11_000_000),
    });
    world.git("add", "staged.txt");
    rmSync(join(world.repo, "old.txt"));
    const state = () => [world.git("status", "--porcelain"), world.git("rev-parse", "HEAD")];
    const before = state();

    const issue = await world.run([FIX]);
    expect(issue).toMatchObject({ code: 0, basis: "verified" });
    expect(issue.stderr).toMatch(/3 uncommitted files: .*test\/add.test.js/);
    expect(issue.stderr).toContain(".env (looks like a credential), big.bin (over 10 MB)");
    expect(filesOn(world, issue.branch)).toEqual(["add.js", "package.json", "staged.txt", "test/add.test.js"]);
    expect(world.git("log", "--format=%s", `HEAD..${issue.branch}`)).toMatch(/^Make add add\nUncommitted work/);
    expect((await world.bulldog(["diff", issue.key])).stdout.match(/^diff .*/gm)).toEqual([
      "diff --git a/add.js b/add.js",
    ]);
    expect(state()).toEqual(before);
  });

  it("can be another commit, in a shallow clone, with the run started in a subfolder", async () => {
    const world = new WarmWorld({ "README.md": "First" });
    world.commit(Object.fromEntries(Object.entries(PROJECT).map(([name, content]) => [`app/${name}`, content])));
    world.commit({ "app/add.js": FIXED });
    const origin = world.repo;
    world.git("clone", "--quiet", "--depth=2", `file://${origin}`, "../shallow");
    world.repo = join(world.root, "shallow");
    const issue = await world.run([[{ run: "git log --oneline > log.txt" }, ...FIX]], [...CHECK, "--from", "HEAD~1"], {
      cwd: join(world.repo, "app"),
    });
    expect(issue).toMatchObject({ code: 0, basis: "verified" });
    expect(world.git("show", `${issue.branch}:app/log.txt`).split("\n")).toHaveLength(1);
  });

  it("does without an untracked file that goes while it is taken, as an editor's swap file does", async () => {
    const world = new WarmWorld();
    const git = `${which.sync("git")} "$@" || exit; case "$*" in *porcelain*) rm add.js.swp;; esac`;
    writeFileSync(join(world.root, "git"), `#!/bin/sh\n${git}\n`, { mode: 0o755 });
    world.write({ "add.js.swp": "" });
    vi.stubEnv("PATH", `${world.root}:${world.env.PATH}`);
    onTestFinished(vi.unstubAllEnvs);
    const head = world.git("rev-parse", "HEAD");
    const base = await captureBase(join(world.root, "store"), await findRepository(world.repo), head, true);
    expect(base.commit).toBe(head);
  });

  it("lets a run start in an empty folder", async () => {
    const world = new WarmWorld();
    const cwd = join(world.repo, "new");
    mkdirSync(cwd);
    const flags = ["--setup", "true", "--check", "cat a.txt"];
    const issue = await world.run([[{ write: { "a.txt": "" } }, FINISH]], flags, { cwd });
    expect(issue).toMatchObject({ code: 0, basis: "verified" });
    expect(filesOn(world, issue.branch)).toContain("new/a.txt");
  });

  it("is refused where a branch named bulldog would block the result", async () => {
    const world = new WarmWorld();
    world.git("branch", "bulldog");
    expect(await world.run([FIX])).toMatchObject({ code: 2, stderr: expect.stringContaining("git branch -m") });
  });

  it("is captured by several runs at once", async () => {
    const world = new WarmWorld();
    world.write({ "notes.txt": "unsaved" });
    const issues = await Promise.all([1, 2, 3, 4, 5].map(() => world.run([FIX])));
    expect(issues.map(({ basis }) => basis)).toEqual(Array(5).fill("verified"));
  });
});

describe("the snapshot", () => {
  it("saves a nested repository as files, names what is ignored, and needs nothing from the agent's .git", async () => {
    const world = new WarmWorld({ ...PROJECT, ".gitignore": "*.log\n" });
    const nest =
      "git init -q vendor/lib && echo one > vendor/lib/a.txt && git init -q vendor/lib/deep && echo two > vendor/lib/deep/b.txt";
    const issue = await world.run([
      [
        {
          run: `${nest} && mkdir new && echo x | tee debug.log new/kept new/x.log && ln -s add.js link.js && rm -rf .git`,
        },
        ...FIX,
      ],
    ]);
    expect(filesOn(world, issue.branch)).toEqual([
      ".gitignore",
      "add.js",
      "link.js",
      "new/kept",
      "package.json",
      "test/add.test.js",
      "vendor/lib/a.txt",
      "vendor/lib/deep/b.txt",
    ]);
    expect((await world.bulldog(["show", issue.key])).stdout).toContain(
      "Ignored by git and left out: debug.log, new/x.log",
    );
  });

  it("saves and checks a change inside a submodule, and holds the issue", async () => {
    const world = new WarmWorld({ ...PROJECT, "add.js": 'export { add } from "./lib/add.js";' });
    const library = join(world.root, "library");
    writeFiles(library, { "add.js": BROKEN });
    for (const args of [
      ["init", "-q"],
      ["add", "."],
      ["commit", "-qm", "Start"],
    ])
      world.git("-C", library, ...args);
    world.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library, "lib");
    world.commit({});

    const issue = await world.run([[{ write: { "lib/add.js": FIXED } }, FINISH]]);
    expect(issue).toMatchObject({ code: 3, holds: ["submodule_changed"] });
    expect(world.git("-C", "lib", "show", `${issue.branch}:add.js`)).toBe(FIXED.trim());
    expect(world.git("rev-parse", `${issue.branch}:lib`)).toBe(world.git("-C", "lib", "rev-parse", issue.branch));
  });

  it("never moves a branch that the user has committed to", async () => {
    const world = new WarmWorld();
    const { key, branch } = await world.run([FIX, [{ write: { "more.txt": "more" } }, FINISH]], [...CHECK, "--review"]);
    world.git("checkout", "--quiet", branch);
    world.commit({ "mine.txt": "mine" });
    world.git("checkout", "--quiet", "main");
    expect(await world.json(["reject", key])).toMatchObject({
      code: 1,
      authoritativeDecision: "finalization_failed_claim_preserved",
    });
    expect(filesOn(world, branch)).toContain("mine.txt");
    expect((await world.bulldog(["diff", key])).stdout).toContain("more.txt");
  });
});

describe("checks", () => {
  it("get CI=true, the named variables, closed stdin and no provider key", async () => {
    const world = new WarmWorld(undefined, { NAMED: "yes", UNNAMED: "no", OPENAI_API_KEY: "dummy-key" });
    const check = '[ "$CI$NAMED$UNNAMED$OPENAI_API_KEY$(cat)" = trueyes ]';
    expect(await world.run([FIX], ["--check", check, "--env", "NAMED", "--attempts", "1"])).toMatchObject({
      code: 0,
      basis: "unbroken",
    });
  });

  it.runIf(SANDBOX)("and the agent cannot see the user's tree, on PATH or otherwise", async () => {
    const world = new WarmWorld();
    mkdirSync(join(world.repo, "bin"));
    world.env.PATH = `${world.repo}/bin:${world.env.PATH}`;
    const isHidden = `[ ! -e "${world.repo}/add.js" ] && ! echo "$PATH" | grep -q répo`;
    const issue = await world.run(
      [[{ run: `${isHidden} && echo hidden > seen.txt` }, FINISH]],
      ["--check", `${isHidden} && cat seen.txt`, "--attempts", "1"],
    );
    expect(issue).toMatchObject({ code: 0, basis: "verified" });
  });

  it("go back to the agent when they run out of time or their set-up fails", async () => {
    const world = new WarmWorld({ ...PROJECT, "pause.txt": "60" });
    const turns = [
      [{ write: { "pause.txt": "0", broken: "" } }, FINISH],
      [{ run: "rm broken; echo 60 > pause.txt" }, FINISH],
      [{ write: { "pause.txt": "0" } }, FINISH],
    ];
    const issue = await world.run(turns, [
      "--setup",
      "test ! -e broken",
      "--check",
      "sleep $(cat pause.txt)",
      "--check-timeout",
      "2s",
    ]);
    expect(issue).toMatchObject({ code: 0, attempts: 3, basis: "verified" });
    expect(promptsOf(await world.events(issue.key)).slice(1)).toEqual([
      expect.stringContaining("Set-up failed"),
      expect.stringContaining("ran out of time"),
    ]);
  });

  it("reuse set-up output that no agent has touched, until its inputs change", async () => {
    const world = new WarmWorld({ ...PROJECT, "package-lock.json": "{}" });
    const installer = join(world.root, "tools/bin");
    writeFiles(installer, {
      "npm.sh": "#!/bin/sh\nmkdir node_modules && node -p 'crypto.randomUUID()' > node_modules/stamp\n",
    });
    symlinkSync("npm.sh", join(installer, "npm"));
    world.env.PATH = `${installer}:${world.env.PATH}`;
    const turns = [
      [{ write: { "node_modules/stamp": "forged", "a.txt": "" } }, FINISH],
      [{ write: { "package-lock.json": "{ }" } }, FINISH],
    ];
    const { key, branch } = await world.run(turns, [
      "--check",
      "cat node_modules/stamp; echo spoiled > node_modules/stamp; false",
      "--attempts",
      "2",
    ]);
    const [base, first, second] = (await world.events(key)).flatMap(({ payload }) => payload.receipt?.output ?? []);
    expect([first, second]).toEqual([base, expect.stringMatching(/^[\w-]{36}\n$/)]);
    expect(second).not.toBe(base);
    expect(filesOn(world, branch).join()).not.toContain("node_modules");
    expect(existsSync(join(world.repo, "node_modules"))).toBe(false);
  });
});

it("has the work on its branch while the checks are still running", async () => {
  const world = new World();
  const { key } = await world.run([FIX], ["--check", "grep -q + add.js && sleep 60", "--detach"]);
  await expect.poll(() => world.git("show", `bulldog/${key}:add.js`)).toBe(FIXED.trim());
  expect(await world.json(["show", key])).toMatchObject({ runStatus: "running" });
});
