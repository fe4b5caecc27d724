// OpenCode's own clients for each provider, with the key proxy turned towards the scripted model.
import { describe, expect, it, vi } from "vitest";
import { createOpenCodeBackend } from "../../src/drivers/opencode/backend.ts";
import { Rig } from "../../src/testing/drivers/rig.ts";
import { FULL, HARNESSES } from "../support/suites.ts";
import { targetOf } from "./targets.ts";

const scripted = vi.hoisted(() => ({ url: "" }));
vi.mock("../../src/drivers/opencode/key-proxy.ts", async (original) => {
  const { startKeyProxy } = await original();
  return { startKeyProxy: (upstream) => startKeyProxy({ ...upstream, url: scripted.url }) };
});
const driver = (launch) => createOpenCodeBackend({ ...launch, agent: { ...launch.agent, baseUrl: undefined } });

describe.runIf(HARNESSES && FULL)("the real opencode", () => {
  it.each([
    ["anthropic", "messages", { "x-api-key": "dummy-key" }],
    ["openai", "responses", { authorization: "Bearer dummy-key" }],
    ["openrouter", "chat", { authorization: "Bearer dummy-key" }],
  ])("reaches %s through the key proxy", (provider, dialect, headers) => {
    const target = targetOf("opencode");
    const env = { ...target.env, [`${provider.toUpperCase()}_API_KEY`]: "dummy-key" };
    return Rig.run({ ...target, env, driver, model: `${provider}/lab/unlisted` }, async (rig) => {
      scripted.url = rig.model.url;
      rig.model.script([{ text: "Hello." }]);
      expect(await (await rig.open()).runTurn("Go.")).toEqual({ state: "completed" });
      expect(rig.model.requests).toMatchObject([{ dialect, headers, model: "lab/unlisted" }]);
    });
  });
});
