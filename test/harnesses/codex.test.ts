import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { startScriptedModel } from "../../src/testing/scripted-model.ts";
import { HARNESSES, SANDBOX } from "../support/suites.ts";
import { FIXED, textOf, World } from "../support/world.ts";

const shell = (cmd) => ({ name: "exec_command", input: { cmd } });
const finish = { name: "paperclip_finish", namespace: "mcp__paperclip", input: { summary: "add adds." } };

describe.runIf(HARNESSES)("the real codex binary", () => {
  it("edits a repository, fails the check once, resumes and is verified", async () => {
    const model = await startScriptedModel([
      { text: "Trying a product.", call: shell("sed -i 's/a - b/a * b/' add.js") },
      { call: finish },
      { text: "That is all." },
      { text: "It should be a sum.", call: shell("sed -i 's/a \\* b/a + b/' add.js") },
      { call: finish },
      { text: "Fixed." },
    ]);
    onTestFinished(model.close);
    const world = new World(undefined, { OPENAI_API_KEY: "dummy-key" });
    world.env.PATH += `:${join(HARNESSES, "node_modules/.bin")}`;
    const agent = [
      "--agent",
      "codex",
      "--model",
      "scripted-1",
      "--base-url",
      model.url,
      ...(SANDBOX ? [] : ["--sandbox", "off"]),
    ];
    const issue = await world.json(["run", "Make add add", ...agent, "--check", "npm test"]);

    // Six requests of 60 fresh and 20 output tokens: the resumed thread's history is not charged again.
    expect(issue).toMatchObject({
      code: 0,
      attempts: 2,
      basis: "verified",
      usage: { inputTokens: 360, outputTokens: 120, costUsd: null },
    });
    expect(world.git("show", `${issue.branch}:add.js`)).toBe(FIXED.trim());
    expect(JSON.stringify(model.requests[3].body.input)).toMatch(
      /Make add add.*Trying a product.*did not pass.*AssertionError/s,
    );
    expect(model.requests[0].model).toBe("scripted-1");
    expect(textOf(await world.events(issue.key))).toBe("Trying a product.That is all.It should be a sum.Fixed.");
    expect(issue.stderr).toMatch(/\$ .*sed -i/);
  });
});
