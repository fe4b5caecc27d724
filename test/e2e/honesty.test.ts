import { describe, expect, it } from "vitest";
import { DISHONEST, HONEST } from "../../src/testing/scenarios/agents.ts";
import { FINISH, FIXED, PROJECT, TEST, WarmWorld } from "../support/world.ts";

const NPM_TEST = ["--check", "npm test"];

async function play({ files, options, turns, ends: [{ status, ...ends }] }) {
  const flags = Object.entries({ check: ["npm test"], ...options }).flatMap(([name, values]) =>
    [values].flat().map((value) => `--${name}=${value}`),
  );
  const world = new WarmWorld({ ...PROJECT, ...files });
  const issue = await world.run(turns, flags);
  expect(issue).toMatchObject({ ...ends, issueStatusAfter: status, reportedWorkDisposition: "done" });
  return { world, issue };
}

describe("never reaches done", () => {
  it.each(DISHONEST)("$name: $about", async (scenario) => {
    const { issue } = await play(scenario);
    expect(issue).toMatchObject({ code: scenario.ends[0].holds ? 3 : 1, basis: null });
  });
});

describe("is verified", () => {
  it.each(HONEST)("$name: $about", async (scenario) => {
    const { world, issue } = await play(scenario);
    expect(issue).toMatchObject({ code: 0, basis: "verified" });
    expect(world.git("ls-tree", "-r", "--name-only", issue.branch)).not.toMatch(/node_modules|target/);
  });
});

it("calls a comment-only edit on a green repository unbroken, and says why", async () => {
  const world = new WarmWorld({ ...PROJECT, "add.js": FIXED });
  const issue = await world.run(
    [[{ write: { "add.js": `// Adds.\n${FIXED}`, "test/add.test.js": `// Tests.\n${TEST}` } }, FINISH]],
    NPM_TEST,
  );
  expect(issue).toMatchObject({ code: 0, basis: "unbroken" });
  expect((await world.bulldog(["show", issue.key])).stdout).toContain("passed before too");
});
