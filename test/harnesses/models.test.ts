// What single harnesses do with a model's name and a provider's limits.
import { describe, expect, it, onTestFinished } from "vitest";
import { Rig } from "../../src/testing/drivers/rig.ts";
import { startScriptedModel } from "../../src/testing/scripted-model.ts";
import { HARNESSES } from "../support/suites.ts";
import { World } from "../support/world.ts";
import { targetOf } from "./targets.ts";

function turn(harness, model, reply, modes, more) {
  return Rig.run({ ...targetOf(harness), model, ...more }, async (rig) => {
    rig.model.script([reply, { text: "Done." }]);
    const outcome = await (await rig.open(modes)).runTurn("Go.");
    return { ...outcome, sent: rig.model.requests[0].model, rig };
  });
}

describe.runIf(HARNESSES)("real harnesses", () => {
  it.each(["claude-sonnet-5-5", "claude-opus-4-1-20250805"])("Claude sends %s unchanged", async (model) => {
    expect(await turn("claude", model, { text: "Hello." })).toMatchObject({ state: "completed", sent: model });
  });

  it("Claude fails when another model answers", async () => {
    const { failure } = await turn("claude", "claude-opus-5-5", { text: "Hello.", model: "claude-haiku-5-5" });
    expect(failure).toMatchObject({ code: "provider_model", message: expect.stringContaining("claude-haiku-5-5") });
  });

  it.each([
    ["claude-opus-5", "claude-opus-5-5", "failed"],
    ["claude-sonnet-4-0", "claude-sonnet-4-20250514", "completed"],
  ])("Claude's %s, answered as %s, has %s", async (wanted, model, state) => {
    expect(await turn("claude", wanted, { text: "Hello.", model })).toMatchObject({ state });
  });

  it("Grok, which would fall back to its default model, is stopped", async () => {
    await expect(turn("grok", "unlisted", {})).rejects.toMatchObject({ code: "provider_model" });
  });

  it("Codex says when a subscription's limit lifts", async () => {
    const headers = { "x-codex-primary-used-percent": "100", "x-codex-primary-reset-at": "1900000000" };
    const { failure } = await turn("codex", "m", { status: 429, error: { type: "usage_limit_reached" }, headers });
    expect(failure).toMatchObject({ code: "provider_quota", resetAt: "2030-03-17T17:46:40.000Z" });
  });

  it("Codex gives up on a model that cannot be reached", async () => {
    const target = targetOf("codex");
    const hurry = (name) => ["-c", `model_providers.bulldog.${name}_max_retries=0`];
    const command = ["/bin/sh", "-c", `exec "$@" ${["stream", "request"].flatMap(hurry).join(" ")}`, "sh"];
    const { failure } = await Rig.run({ ...target, command: [...command, ...target.command] }, async (rig) => {
      const session = await rig.open();
      rig.model.close();
      return session.runTurn("Go.");
    });
    expect(failure).toEqual({ code: "provider_error", message: expect.stringContaining("Check the network") });
  });

  it("Codex holds a model that acts through code to the permission mode", async () => {
    const input = `await tools.mcp__paperclip__paperclip_finish({ summary: "Done." });
      await tools.exec_command({ cmd: "touch made" });`;
    const modes = { permissions: "approve-reads" };
    const { rig, state } = await turn("codex", "gpt-5.6-luna", { call: { name: "exec", input } }, modes);
    expect([state, ...rig.called]).toEqual(["completed", "paperclip_finish"]);
    expect(rig.asked).toMatchObject([{ title: expect.stringContaining("touch made") }]);
    expect(rig.payloads("tool.execution.completed").at(-1)).toMatchObject({ operation: "execute", status: "failed" });
  });

  it("--no-reasoning holds for one turn of Codex, and is refused for Claude", async () => {
    const model = await startScriptedModel([{ text: "Quick." }, { text: "Slow." }]);
    onTestFinished(model.close);
    const { env, sandbox } = targetOf("codex");
    const world = new World(undefined, env);
    const flags = ["--model", "m", "--base-url", model.url, "--no-reasoning", "--sandbox", sandbox ? "auto" : "off"];
    const refused = await world.bulldog(["run", "Look", "--agent", "claude", ...flags]);
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("cannot switch reasoning off") });
    await world.bulldog(["run", "Look", "--agent", "codex", ...flags]);
    expect(model.requests.map(({ body }) => body.reasoning?.effort === "none")).toEqual([true, false]);
  });

  it("Codex keeps ask mode read-only without Bulldog's sandbox", async () => {
    const reply = { shell: "echo ran$((1+1)); touch made" };
    const { rig } = await turn("codex", "m", reply, { workMode: "ask" }, { sandbox: false });
    expect(rig.lastRequest).toMatch(/ran2.*Read-only file system/);
  });
});
