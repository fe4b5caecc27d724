import { join } from "node:path";
import { expect, it } from "vitest";
import { Home } from "../../src/host/home.ts";
import { AgentRoom } from "../../src/workspace/agent-room.ts";
import { captureBase } from "../../src/workspace/base.ts";
import { Git } from "../../src/workspace/git.ts";
import { findRepository } from "../../src/workspace/repository.ts";
import { planSetup } from "../../src/workspace/setup.ts";
import { listTree } from "../../src/workspace/trees.ts";
import { World, writeFiles } from "../support/world.ts";

it("reuses no install that copies a package out of the project, where the checks would find it stale", async () => {
  const world = new World(null);
  const store = Git.store(join(world.repo, ".git"));
  const isReused = async (files, setup) => {
    world.commit({ "uv.lock": "", "poetry.lock": "", "requirements.txt": "", ...files });
    return (await planSetup(store, { setup, workspace: { subfolder: "" } }, "HEAD")).key !== null;
  };
  const copying = [
    [{ "uv.lock": 'source = { directory = "libs/sums" }' }],
    [{ "poetry.lock": '[package.source]\ntype = "directory"' }],
    [{ "requirements.txt": "libs/sums" }],
    [{ "requirements.txt": "../sums" }],
    [{ "requirements.txt": "sums @ file:libs/sums" }],
    [{}, "uv sync --no-editable"],
    [{ "README.md": "" }, "pip install libs/sums"],
  ];
  for (const [files, setup] of copying)
    expect(await isReused(files, setup), JSON.stringify([files, setup])).toBe(false);
  const plain = {
    "uv.lock": 'source = { editable = "." }',
    "requirements.txt": "-r more/dev.txt\ngit+https://a.test/b",
  };
  expect(await isReused(plain, ".venv/bin/pip install -r more/dev.txt")).toBe(true);
});

it("keeps what set-up made out of the result, but for a lockfile", async () => {
  const world = new World({ "blocks/index.js": "" });
  const [home, repository] = [new Home(world.home), await findRepository(world.repo)];
  const store = home.store(repository.storeId);
  const { commit } = await captureBase(store, repository, world.git("rev-parse", "HEAD"), false);
  const workspace = { ...repository, repository: world.repo };
  const spec = {
    workspace,
    mode: "standard",
    setup: "build",
    agent: { command: [] },
    fallback: [],
    env: [],
    secrets: [],
  };
  const room = new AgentRoom({ home, issueId: "issue", spec, variables: {}, mark: "" });
  const made = { "blocks/dist/index.js": "", "clock.js": "", "package-lock.json": "", "uv.lock": "" };
  await room.prepare(commit, async (_, { cwd }) => writeFiles(cwd, made));
  const saved = await listTree(Git.store(store), (await room.save("Work")).commit);
  expect(saved.map(({ path }) => path)).toEqual(["blocks/index.js", "package-lock.json", "uv.lock"]);
});
