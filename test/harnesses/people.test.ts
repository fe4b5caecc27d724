import { describe, expect, it, onTestFinished } from "vitest";
import { BulldogClient } from "../../src/client/client.ts";
import { deferred } from "../../src/protocol/deferred.ts";
import { startScriptedModel } from "../../src/testing/scripted-model.ts";
import { FULL, HARNESSES, SANDBOX } from "../support/suites.ts";
import { World } from "../support/world.ts";
import { targetOf } from "./targets.ts";

const KEYS = { codex: "OPENAI_API_KEY", claude: "ANTHROPIC_API_KEY", gemini: "GEMINI_API_KEY" };
const call = (name, input) => ({ call: { name, input } });
const finish = call("paperclip_finish", { summary: "Done." });

describe.runIf(HARNESSES).each(FULL ? Object.keys(KEYS) : ["codex"])("a person and the real %s", (harness) => {
  it("get a message through once, then a question and its answer", async () => {
    const [reached, said] = [deferred(), deferred()];
    const model = await startScriptedModel([
      async () => {
        reached.resolve();
        await said.promise;
        return call("report_progress", { body: "Under way." });
      },
      call("request_human_input", { interactionKind: "confirmation", title: "Go on?", prompt: "Shall I?" }),
      ...Array(3).fill({ text: "Waiting." }),
    ]);
    onTestFinished(model.close);
    const { env } = targetOf(harness);
    const world = new World(undefined, { ...env, [KEYS[harness]]: "dummy-key" });
    const baseUrl = harness === "codex" ? model.url : model.url.replace(/\/v1$/, "");
    const agent = ["--agent", harness, "--model", "scripted-1", "--base-url", baseUrl];
    const { key } = await world.json([
      "run",
      "Task",
      ...agent,
      "--trust",
      "--detach",
      ...(SANDBOX ? [] : ["--sandbox", "off"]),
    ]);
    await reached.promise;
    const { message } = await new BulldogClient(await world.server()).say(key, { text: "Mind the gap" });
    expect(message.delivery).toBe(harness === "gemini" ? "queued" : "steered");
    said.resolve();
    expect((await world.json(["wait", key])).code).toBe(3);

    model.script([finish, { text: "That is all." }]);
    expect(await world.json(["answer", key, "yes"])).toMatchObject({ code: 0, basis: "claimed" });
    const history = JSON.stringify(model.requests.at(-1).body);
    expect(["Mind the gap", "Answer: Approve"].map((part) => history.split(part).length - 1)).toEqual([1, 1]);
  });
});
