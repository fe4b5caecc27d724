// The recipe's own shell steps, against a bare repository. The harness, `gh` and GitHub's actions are stand-ins.
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { quote } from "shell-quote";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { PACKAGE_ROOT } from "../../src/host/install.ts";
import { ACTIONLINT } from "../support/suites.ts";
import { CHECK, FINISH, FIX, FIXED, World, writeFiles } from "../support/world.ts";

const FILE = join(PACKAGE_ROOT, "examples/github-actions/bulldog.yml");
const { jobs, permissions } = parse(readFileSync(FILE, "utf8"));
const TASK = '-Make "add" add; $(touch injected)\nIt subtracts.';

/** Runs each job's last shell step in a shallow clone of its own, and stops at the first that fails. */
function dispatch(script, flags = []) {
  const world = new World();
  const path = (name) => join(world.root, name);
  world.commit({ "README.md": "A second commit, so that the clones are shallow." });
  world.git("clone", "--quiet", "--bare", ".", path("origin.git"));
  const cli = quote([process.execPath, world.cli]);
  writeFiles(world.root, {
    "bin/bulldog": `#!/bin/sh\n[ "$1" = run ] && exec ${cli} "$@" ${quote([...world.agent(script), ...flags])}\nexec ${cli} "$@"\n`,
    "bin/gh": `#!/bin/sh\nprintf '%s\\0' "$GH_TOKEN" "$@" > ${quote([path("gh.txt")])}\n`,
    "temp/.keep": "",
  });
  for (const name of ["bulldog", "gh"]) chmodSync(path(`bin/${name}`), 0o755);
  const values = {
    "inputs.task": TASK,
    "inputs.check": CHECK[1],
    "secrets.OPENAI_API_KEY": "dummy-key",
    "github.token": "dummy-token",
  };
  let log = "";
  const failed = Object.keys(jobs).find((job) => {
    world.git("clone", "--quiet", "--depth=1", `file://${path("origin.git")}`, path(job));
    const step = jobs[job].steps.findLast(({ run }) => run);
    const env = {
      ...{ ...world.env, PATH: `${path("bin")}:${world.env.PATH}`, RUNNER_TEMP: path("temp") },
      ...{ GITHUB_WORKSPACE: path(job), GITHUB_REF_NAME: "main", GITHUB_STEP_SUMMARY: path("summary.md") },
      ...Object.fromEntries(Object.entries(step.env).map(([name, value]) => [name, values[value.slice(4, -3)]])),
    };
    const { status, stdout, stderr } = spawnSync("bash", ["-eo", "pipefail", "-c", step.run], { cwd: path(job), env });
    log += `${stdout}${stderr}`;
    return status !== 0;
  });
  const read = (name) => (existsSync(path(name)) ? readFileSync(path(name), "utf8") : undefined);
  const origin = (...args) => world.git("-C", path("origin.git"), ...args);
  return { failed, log, read, origin, gh: read("gh.txt")?.split("\0").slice(0, -1) };
}

it("keeps expressions out of shell lines, and the token out of the agent's job", () => {
  const lines = Object.values(jobs).flatMap(({ steps }) => steps.map(({ run }) => run));
  expect(lines.join()).not.toMatch(/\$\{\{/);
  expect([permissions, jobs.work.permissions]).toEqual([{}, { contents: "read" }]);
  expect(JSON.stringify(jobs.work)).not.toMatch(/token/i);
  expect(jobs.work.steps[0].with).toEqual({ "persist-credentials": false });
});

describe.runIf(ACTIONLINT)("the GitHub Actions recipe", () => {
  it("passes actionlint", () => {
    expect(execFileSync(ACTIONLINT, [FILE], { encoding: "utf8" })).toBe("");
  });

  it("pushes verified work, and opens a pull request with the verdict", () => {
    const { failed, log, read, origin, gh } = dispatch([[{ say: "::error::Forged\n" }, ...FIX]]);
    expect(failed, log).toBeUndefined();
    const branch = origin("branch", "--list", "bulldog/*").trim();
    expect(`${origin("show", `${branch}:add.js`)}\n`).toBe(FIXED);
    expect(gh.slice(0, -1)).toEqual([
      "dummy-token",
      "pr",
      "create",
      "--base",
      "main",
      "--head",
      branch,
      "--draft=false",
      "--title",
      TASK.split("\n")[0],
      "--body-file",
    ]);
    expect(readFileSync(gh.at(-1), "utf8")).toMatch(
      /^### Bulldog: done, verified.*touch injected.*passed on the result/s,
    );
    expect(read("summary.md")).toBe(readFileSync(gh.at(-1), "utf8"));
    expect(log).toMatch(/^::stop-commands::(\S+)\n.*::error::Forged.*\n::\1::\n/s);
  });

  it("opens a draft for work in review", () => {
    expect(dispatch([FIX], ["--review"]).gh).toContain("--draft=true");
  });

  it.each([
    ["a false claim", [[FINISH]], /stopped.*failed on the result/s],
    ["a secret", [[{ write: { "key.txt": `ghp_${"aB3".repeat(12)}` } }, ...FIX]], /seems to hold a secret/],
  ])("pushes nothing for %s", (_, script, verdict) => {
    const { failed, read, origin, gh } = dispatch(script, ["--attempts", "1"]);
    expect([failed, gh, origin("branch", "--list", "bulldog/*")]).toEqual(["work", undefined, ""]);
    expect(read("summary.md")).toMatch(verdict);
  });
});
