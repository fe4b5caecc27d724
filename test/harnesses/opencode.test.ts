import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { startKeyProxy } from "../../src/drivers/opencode/key-proxy.ts";
import { Rig } from "../../src/testing/drivers/rig.ts";
import { startScriptedModel } from "../../src/testing/scripted-model.ts";
import { expectValidEvent } from "../support/schemas.ts";
import { FULL, HARNESSES } from "../support/suites.ts";
import { targetOf } from "./targets.ts";

it("lends the provider's key for one model, until the run ends", async () => {
  const model = await startScriptedModel([{ text: "Hello." }, { text: "Hello." }]);
  onTestFinished(model.close);
  const proxy = await startKeyProxy({ url: `${model.url}/`, key: "real-key", model: "mine", env: {} });
  const bearer = { authorization: `Bearer ${proxy.token}` };
  const post = async (path, headers, fields) => {
    const body = JSON.stringify({ model: "mine", tools: [{ name: "t" }], ...fields });
    const response = await fetch(proxy.url + path, { method: "POST", headers, body });
    await response.text();
    return response.status;
  };
  expect([
    await post("/chat/completions", bearer),
    await post("/messages", { "x-api-key": proxy.token }),
    await post("/chat/completions", { authorization: "Bearer other" }),
    await post("/chat/completions", bearer, { model: "dearer" }),
    await post("/chat/completions", bearer, { models: ["dearer"] }),
    await post("/keys", bearer),
  ]).toEqual([200, 200, 401, 403, 403, 403]);
  const sent = model.requests.map(({ headers }) => [headers.authorization, headers["x-api-key"]]);
  expect(sent).toEqual([
    ["Bearer real-key", undefined],
    [undefined, "real-key"],
  ]);
  proxy.close();
  await expect(post("/chat/completions", bearer)).rejects.toThrow();
});

describe.runIf(HARNESSES)("the real opencode", () => {
  it.each(FULL ? ["returns", "never"] : ["returns"])("loses nothing when its event stream closes (%s)", (mode) => {
    const target = targetOf("opencode");
    const command = [process.execPath, join(import.meta.dirname, "cutting-proxy.mjs"), mode, ...target.command];
    return Rig.run({ ...target, command, onEvent: expectValidEvent }, async (rig) => {
      const shell = "touch made; env | grep -c dummy-provider-key";
      rig.model.script([{ text: "First Second Third.", shell }, { text: " Over and out." }]);
      rig.answer = () => ({ type: "permission", choice: "allow" });
      const session = await rig.open({ permissions: "approve-reads" });
      expect(await session.runTurn("Go.")).toEqual({ state: "completed" });

      expect(rig.payloads("harness.diagnostic")).toContainEqual({ message: "The stream was cut." });
      expect(rig.text).toBe("First Second Third. Over and out.");
      expect(rig.asked.filter(({ title }) => title === shell)).not.toEqual([]);
      expect(existsSync(join(rig.cwd, "made"))).toBe(true);
      expect(rig.payloads("tool.execution.completed")).toMatchObject([{ output: "0\n" }]);
      expect(rig.meter.run).toMatchObject({ requests: 2, outputTokens: 40 });
      expect(rig.model.requests[0].headers.authorization).toBe("Bearer dummy-provider-key");
    });
  });

  it.runIf(FULL)("puts a subagent's request to the person, and charges its tokens", () =>
    Rig.run(targetOf("opencode"), async (rig) => {
      rig.model.script([rig.target.calls.subagent, { shell: "touch made" }, { text: "Hidden." }, { text: "Shown." }]);
      rig.answer = () => ({ type: "permission", choice: "allow" });
      expect(await (await rig.open({ permissions: "approve-reads" })).runTurn("Go.")).toEqual({ state: "completed" });
      expect(rig.asked.map(({ title }) => title)).toEqual(["task general", "touch made"]);
      expect([existsSync(join(rig.cwd, "made")), rig.text, rig.meter.run.requests]).toEqual([true, "Shown.", 4]);
    }),
  );
});

describe.runIf(HARNESSES && FULL).each(["opencode", "pi"])("the real %s", (harness) => {
  it("hands a long limit back with the time at which it lifts", () =>
    Rig.run(targetOf(harness), async (rig) => {
      rig.model.script([{ refuse: "quota", headers: { "retry-after-ms": "", "retry-after": "3600" } }]);
      const { failure } = await (await rig.open()).runTurn("Go.");
      expect(failure.code).toBe("provider_quota");
      expect(Math.round((Date.parse(failure.resetAt) - Date.now()) / 600_000)).toBe(6);
    }));

  it("compacts a conversation that overflows, and goes on", () =>
    Rig.run(targetOf(harness), async (rig) => {
      const session = await rig.open();
      rig.model.script([{ text: "One. " }, { text: "Two. " }, { refuse: "context" }, { text: "Three." }]);
      for (const text of ["word ".repeat(30_000), "more ".repeat(30_000), "Go on."])
        expect(await session.runTurn(text)).toEqual({ state: "completed" });
      expect([rig.text, rig.payloads("context.compacted").length]).toEqual(["One. Two. Three.", 1]);
    }));

  it("passes an odd model id unchanged, obeys an interrupt at once, and knows a lost conversation", () =>
    Rig.run({ ...targetOf(harness), model: "org/Some.Model:8b" }, async (rig) => {
      await expect(rig.open({ resumeId: "ses_gone" })).rejects.toMatchObject({ code: "resume_failed" });
      const session = await rig.open();
      rig.model.script([() => new Promise(() => {})]);
      const turn = session.runTurn("Go.");
      await session.interrupt();
      expect(await turn).toEqual({ state: "interrupted" });
      rig.model.script([{ text: "Here." }]);
      expect(await session.runTurn("/mcp is no command")).toEqual({ state: "completed" });
      expect([rig.text, rig.model.requests.at(-1).model]).toEqual(["Here.", "org/Some.Model:8b"]);
    }));
});
