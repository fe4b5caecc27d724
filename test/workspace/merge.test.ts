import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { BROKEN, FINISH, FIX, FIXED, jsonLines, PROJECT, WarmWorld } from "../support/world.ts";

const LIST = "one\n\n\n\ntwo\n";
const WORK = [
  { write: { "list.txt": LIST.replace("one", "ONE"), "docs/new.txt": "new\n" } },
  { run: "rm gone.txt" },
  ...FIX,
];

async function finished(unsaved = {}) {
  const world = new WarmWorld({ ...PROJECT, "list.txt": LIST, "gone.txt": "gone\n" });
  world.write(unsaved);
  return { world, ...(await world.run([WORK])) };
}

describe("bulldog merge", () => {
  it("makes one commit of the user's own on a clean tree, and nothing the second time", async () => {
    const { world, key, branch } = await finished();
    expect(await world.json(["merge", key])).toMatchObject({ code: 0, applied: "commit", sameAsChecked: true });
    expect([world.git("diff", "HEAD", branch), world.git("status", "--porcelain")]).toEqual(["", ""]);
    expect(world.git("log", "--format=%an: %s")).toBe("Test: Make add add\nTest: Change");
    expect(await world.json(["merge", key])).toMatchObject({ code: 0, applied: "nothing" });
  });

  it("carries only base..result onto a tree that has moved on, and says that this tree is unchecked", async () => {
    const { world, key } = await finished({ "scratch.txt": "unsaved\n" });
    world.git("clean", "-qf");
    world.commit({ "list.txt": LIST.replace("two", "TWO") });
    expect((await world.bulldog(["merge", key])).stdout).toContain("not the one that was checked");
    expect([world.read("list.txt"), existsSync(join(world.repo, "scratch.txt"))]).toEqual([LIST.toUpperCase(), false]);
  });

  it("says when it goes to another tree, and follows a repository that has moved", async () => {
    const world = new WarmWorld();
    const agent = world.agent(["true\ntouch a", "touch b"].map((run) => [{ run }, FINISH]));
    const { key, stderr } = await world.json(["run", "# Add a \n\nIt is empty.", ...agent, "--trust"]);
    expect(stderr).toContain("$ true ↵ touch a");
    const [moved, outside] = [join(world.root, "moved"), { cwd: world.root }];
    renameSync(world.repo, moved);
    expect((await world.bulldog(["merge", key], outside)).stderr).toContain(`${world.repo}, which is gone`);
    expect(await world.json(["merge", key], { cwd: moved })).toMatchObject({ applied: "commit", stderr: "" });
    expect((await world.bulldog(["retry", key], outside)).stdout).toContain(`${world.repo} is gone. Put it back`);
    renameSync(moved, world.repo);
    expect(world.git("log", "-1", "--format=%s.")).toBe("Add a.");
    expect((await world.bulldog(["merge", key, "--force"], outside)).stderr).toContain(`Merging into ${world.repo}`);
    expect(existsSync(join(world.repo, "b"))).toBe(true);
  });

  it("leaves edits on a dirty tree, and keeps what was staged", async () => {
    const { world, key } = await finished();
    world.write({ "list.txt": LIST.replace("two", "TWO"), "staged.txt": "staged\n" });
    world.git("add", "staged.txt");
    expect(await world.json(["merge", key])).toMatchObject({ code: 0, applied: "edits", commit: null });
    expect([world.read("list.txt"), world.read("add.js")]).toEqual([LIST.toUpperCase(), FIXED]);
    expect(world.git("status", "--porcelain").split("\n")).toEqual([
      " M add.js",
      " D gone.txt",
      " M list.txt",
      "A  staged.txt",
      "?? docs/",
    ]);
  });

  it("takes several issues in order, none if one is not done, and stops at a conflict", async () => {
    const world = new WarmWorld();
    const writing = (name, content, ...flags) =>
      world.run([[{ write: { [name]: content } }, FINISH]], ["--trust", ...flags]).then(({ key }) => key);
    const [a, rival, held] = await Promise.all([writing("a", "1"), writing("a", "2"), writing("b", "1", "--review")]);
    expect(await world.bulldog(["merge", a, held])).toMatchObject({ code: 2, stdout: "" });
    const { code, stdout, stderr } = await world.bulldog(["merge", a, rival, held, "--force", "--json"]);
    expect([code, ...jsonLines(stdout)]).toMatchObject([1, { key: a, applied: "commit" }, { ok: false }]);
    expect(stderr).toMatch(RegExp(`Stopped at ${rival}.*changes in a.*Merged: ${a}. Not merged: ${rival} ${held}`));
    expect(stderr).toMatch(RegExp(`git merge bulldog/${rival}.*--after ${rival}`));
    expect([world.read("a"), existsSync(join(world.repo, "b"))]).toEqual(["1", false]);

    world.git("mv", "a", "c");
    expect((await world.bulldog(["merge", held, rival, "--force"])).stdout).toMatch(
      RegExp(`^${held}: Merged 1 file.*\\n.*not the one that was checked.*\\n${rival}: Merged 1 file.*\\n$`),
    );
  });

  it("applies nothing on a conflict with an edit, an untracked file or an ignored one", async () => {
    const { world, key } = await finished();
    const obstacles = [
      { "list.txt": "mine\n" },
      { "gone.txt": "mine\n" },
      { "docs/new.txt": "mine\n" },
      { "docs/new.txt": "mine\n", ".git/info/exclude": "docs\n" },
    ];
    for (const files of obstacles) {
      const [path] = Object.keys(files);
      world.write(files);
      expect(await world.bulldog(["merge", key])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(`your changes in ${path}. Nothing was applied. Move or stash`),
      });
      expect([world.read(path), world.read("add.js")]).toEqual(["mine\n", BROKEN]);
      world.git("checkout", "--quiet", ".");
      world.git("clean", "-qfd");
    }
  });
});
