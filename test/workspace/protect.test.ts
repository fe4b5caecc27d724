import { join } from "node:path";
import { parse } from "smol-toml";
import { describe, expect, it } from "vitest";
import { executedScripts } from "../../src/workspace/executed.ts";
import { Git } from "../../src/workspace/git.ts";
import { restoreManifest } from "../../src/workspace/manifest.ts";
import { listTree } from "../../src/workspace/trees.ts";
import { World } from "../support/world.ts";

it("finds the scripts that a check executes, and not the files that it reads", async () => {
  const world = new World({
    "package.json": JSON.stringify({
      scripts: {
        pretest: "node -r ./hook.js gen.js data.json",
        test: "npm run unit",
        unit: "bash ci/unit.sh",
        other: "./other.sh",
      },
    }),
    "ci/unit.sh": `set -e\nsource "$(dirname "$0")/env.sh"\nFLAG=1 timeout 5 python3 -m tools.verify "\${1:-x}" < data.json`,
    Makefile:
      "PY ?= python3\n.PHONY: run test\nrun:\n\tnode app.js\nlint:\n\t@./ci/lint.sh app.js\ntest: lint\n\t$(PY) tools/verify.py\n",
    "tools/package.json": JSON.stringify({ scripts: { verify: "python3 verify.py" } }),
    ...Object.fromEntries(
      ["hook.js", "gen.js", "data.json", "other.sh", "ci/env.sh", "ci/lint.sh", "tools/verify.py", "app.js"].map(
        (name) => [name, ""],
      ),
    ),
  });
  const store = Git.store(join(world.repo, ".git"));
  const tree = await listTree(store, "HEAD");
  const found = async (check, folder = "") => [...(await executedScripts(store, tree, [check], folder))].sort();

  expect(await found("npm test")).toEqual(["ci/env.sh", "ci/unit.sh", "gen.js", "hook.js", "tools/verify.py"]);
  expect(await found("make lint")).toEqual(["Makefile", "ci/lint.sh"]);
  expect(await found("make -j 2 test")).toEqual(["Makefile", "ci/lint.sh", "tools/verify.py"]);
  expect(await found("make")).toEqual(["Makefile", "app.js"]);
  expect(await found("make -C .. included", "ci")).toEqual(["Makefile", "app.js", "ci/lint.sh", "tools/verify.py"]);
  for (const check of [
    "npm --prefix tools run verify",
    "npm run verify --workspaces",
    "python3 -W error tools/verify.py",
  ])
    expect(await found(check)).toEqual(["tools/verify.py"]);
  expect(await found("python3 -m pytest -q tools/verify.py::one")).toEqual(["tools/verify.py"]);
  expect(await found("pytest --doctest-modules tools/verify.py")).toEqual([]);
  expect(await found('bash -euo pipefail other.sh && . "$HERE/../env.sh"')).toEqual(["ci/env.sh", "other.sh"]);
  expect(await found("sh -c 'cd .. && ./other.sh'", "ci")).toEqual(["other.sh"]);
  expect(
    await found("grep -q x app.js && node --check app.js && node -e 'require(\"./app.js\")' && npx eslint app.js"),
  ).toEqual([]);
});

describe("a manifest", () => {
  const original = JSON.stringify({ scripts: { test: "jest" }, dependencies: { a: "1" } });

  it("is the agent's to change where only dependencies or layout differ", () => {
    const edited = JSON.stringify({ dependencies: { a: "2", b: "1" }, scripts: { test: "jest" } }, null, 4);
    expect(restoreManifest("app/package.json", original, edited)).toBeNull();
    expect(
      restoreManifest("Cargo.toml", '[package]\nname = "a"\n', '[package]\nname = "a"\n[dependencies]\nserde = "1"\n'),
    ).toBeNull();
  });

  it("gets its scripts and tool settings back, and keeps new dependencies", () => {
    const edited = JSON.stringify({ scripts: { test: "true" }, jest: { testMatch: [] }, dependencies: { b: "1" } });
    expect(JSON.parse(restoreManifest("package.json", original, edited))).toEqual({
      scripts: { test: "jest" },
      dependencies: { b: "1" },
    });
    const python = restoreManifest(
      "pyproject.toml",
      '[project]\nname = "a"\n',
      '[project]\nname = "a"\ndependencies = ["b"]\n[tool.pytest.ini_options]\naddopts = "--co"\n',
    );
    expect(structuredClone(parse(python))).toEqual({ project: { name: "a", dependencies: ["b"] } });
  });
});
