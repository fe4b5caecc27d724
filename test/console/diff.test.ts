import { chmodSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { parsePatch } from "../../src/console/issue/diff.ts";
import { World } from "../support/world.ts";

it("leaves nothing in a patch unseen: links, modes, binary files and control characters", () => {
  const world = new World({ "image.png": "\0a", "old name": "same\n", run: "" });
  world.write({ "image.png": "\0b", "new name": "same\n", "a.js": "// note\rsend()\r\n\x9d0;hidden()\x07\n" });
  rmSync(join(world.repo, "old name"));
  chmodSync(join(world.repo, "run"), 0o755);
  symlinkSync("../outside", join(world.repo, "link"));
  world.commit({});
  const { files, lines } = parsePatch(world.git("diff", "--binary", "--find-renames", "HEAD~"));
  expect(Object.fromEntries(files.map(({ path, note }) => [path, note]))).toEqual({
    "a.js": "new",
    "image.png": "binary or empty, not shown",
    link: "new, symbolic link",
    "new name": "renamed from old name, same contents",
    run: "mode 100644 to 100755, executable, same contents",
  });
  const added = lines
    .filter(({ type }) => type === "add")
    .map((line) =>
      line
        .tokens()
        .map(({ text }) => text)
        .join(""),
    );
  expect(added).toEqual(["// note␍send()", "\ufffd0;hidden()\ufffd", "../outside"]);
});
