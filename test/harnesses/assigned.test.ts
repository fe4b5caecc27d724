import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { SCRIPTED_MODEL, startScriptedModel } from "../../src/testing/scripted-model.ts";
import { FULL, HARNESSES, SANDBOX } from "../support/suites.ts";
import { World, writeFiles } from "../support/world.ts";
import { NAMES, targetOf } from "./targets.ts";

describe.runIf(HARNESSES).each(FULL ? NAMES : ["codex"])("the real %s", (harness) => {
  it("calls an assigned server, and its model gets the image", async () => {
    const call = (name, input) => ({ call: { name, input } });
    const model = await startScriptedModel([
      call("local_picture", {}),
      call("paperclip_finish", { summary: "Seen." }),
      { text: "Done." },
    ]);
    onTestFinished(model.close);
    const keys = ["OPENAI", "ANTHROPIC", "GEMINI", "XAI", "COPILOT_PROVIDER"].map((name) => `${name}_API_KEY`);
    const world = new World(undefined, {
      ...targetOf(harness).env,
      ...Object.fromEntries(keys.map((name) => [name, "dummy-key"])),
    });
    const local = { command: process.execPath, args: [join(import.meta.dirname, "../homes/server.mjs")] };
    writeFiles(world.root, { "mcp.json": JSON.stringify({ mcpServers: { local } }) });
    const agent = ["--agent", harness, "--model", SCRIPTED_MODEL, "--base-url", model.url];
    const flags = ["--mcp", join(world.root, "mcp.json"), "--trust", ...(SANDBOX ? [] : ["--sandbox", "off"])];
    expect(await world.json(["run", "Look", ...agent, ...flags])).toMatchObject({ code: 0 });
    // Copilot shows images only to a model that it knows can see them.
    const expected = harness === "copilot" ? '{\\"w\\":1}' : "base64,iVBOR";
    const sent = JSON.stringify(model.requests[1].body).replaceAll('"data":"', "base64,");
    expect(sent.includes(expected)).toBe(true);
  });
});
