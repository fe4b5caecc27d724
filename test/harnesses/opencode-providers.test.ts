// OpenCode's own clients for each provider, through the key proxy and HTTPS to a stand-in for that provider.
import { describe, expect, it } from "vitest";
import { createOpenCodeBackend } from "../../src/drivers/opencode/backend.ts";
import { Rig } from "../../src/testing/drivers/rig.ts";
import { FULL, HARNESSES } from "../support/suites.ts";
import { relay, standInFor } from "../support/tls.ts";
import { targetOf } from "./targets.ts";

const driver = (launch) => createOpenCodeBackend({ ...launch, agent: { ...launch.agent, baseUrl: undefined } });

describe.runIf(HARNESSES && FULL)("the real opencode", () => {
  it.each([
    ["anthropic", "api.anthropic.com", "messages", { "x-api-key": "dummy-key" }],
    ["openai", "api.openai.com", "responses", { authorization: "Bearer dummy-key" }],
    ["openrouter", "openrouter.ai", "chat", { authorization: "Bearer dummy-key" }],
  ])("reaches %s through the key proxy", (provider, host, dialect, headers) => {
    const target = targetOf("opencode");
    const env = { ...target.env, [`${provider.toUpperCase()}_API_KEY`]: "dummy-key" };
    return Rig.run({ ...target, env, driver, model: `${provider}/lab/unlisted` }, async (rig) => {
      const toModel = (request, response) => relay(request, response, new URL(request.url, rig.model.url));
      Object.assign(env, await standInFor([host], rig.root, toModel));
      rig.model.script([{ text: "Hello." }]);
      expect(await (await rig.open()).runTurn("Go.")).toEqual({ state: "completed" });
      expect(rig.model.requests).toMatchObject([{ dialect, headers, model: "lab/unlisted" }]);
    });
  });
});
