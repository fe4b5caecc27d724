// Real harnesses against a scripted model: their own errors and usage reports reach the gate.
import { describe, expect, onTestFinished, test } from "vitest";
import { BulldogClient } from "../../src/client/client.ts";
import { findHarness } from "../../src/drivers/harnesses.ts";
import { REPLY_USAGE, startScriptedModel } from "../../src/testing/scripted-model.ts";
import { NAMES, targetOf } from "../harnesses/targets.ts";
import { FULL, HARNESSES, SANDBOX } from "../support/suites.ts";
import { PROJECT, World } from "../support/world.ts";

async function setUp(harness, replies) {
  const model = await startScriptedModel(replies);
  onTestFinished(() => model.close());
  const world = new World(PROJECT, {
    ...targetOf(harness).env,
    [findHarness(harness).keys[0]]: "dummy-key-0123456789",
  });
  const run = ["run", "Look around", "--agent", harness, "--base-url", model.url, "--model", "scripted-1"];
  return { model, world, run: [...run, ...(SANDBOX ? [] : ["--sandbox", "off"])] };
}

test.skipIf(!HARNESSES)("a cost limit stops a model with no price after its first request", async () => {
  const { model, world, run } = await setUp("pi", Array(20).fill({ shell: "sleep 5" }));
  // The CLI would refuse this beside --base-url. A model that the catalog lacks is found out only by a run.
  const client = new BulldogClient(await world.server());
  const { key } = await world.json([...run, "--max-tokens", "1"]);
  const { spec } = await client.getIssue(key);
  const asked = model.requests.length;
  const limits = { ...spec.limits, maxTokens: 1e6, maxCostUsd: 5 };
  const { id } = await client.createIssue({ spec: { ...spec, limits }, variables: world.env });
  expect(await world.json(["wait", id])).toMatchObject({ code: 1, runStatus: "failed" });
  expect((await world.bulldog(["show", id])).stdout).toContain("--max-cost cannot bind");
  expect(model.requests.length - asked).toBe(1);
});

const REPORTS_AT_TURN_END = ["gemini", "copilot"];

describe.skipIf(!HARNESSES).each(FULL ? NAMES : ["codex"])("%s", (harness) => {
  test("a quota error parks the account, so a second issue never reaches the model", async () => {
    const { model, world, run } = await setUp(harness, [{ refuse: "quota" }]);
    const client = new BulldogClient(await world.server());
    const delayed = async () => {
      const { key } = await world.json([...run, "--detach"]);
      await expect.poll(async () => (await client.getIssue(key)).path.delay?.code, { timeout: 60_000 }).toBe("quota");
      return client.getIssue(key);
    };
    expect((await delayed()).summary.attempts).toBe(1);
    const asked = model.requests.length;
    expect((await delayed()).runs).toEqual([]);
    expect(model.requests).toHaveLength(asked);
  });

  test("an agent that would go on and on is stopped at its token limit", async () => {
    const steps = Array.from({ length: REPORTS_AT_TURN_END.includes(harness) ? 8 : 200 }, (_, n) => ({
      shell: `echo ${n}`,
    }));
    const { model, world, run } = await setUp(harness, steps);
    const stopped = await world.json([...run, "--max-tokens", String(3 * REPLY_USAGE.input)]);
    expect(stopped).toMatchObject({ code: 1, runStatus: "failed" });
    expect((await world.bulldog(["show", stopped.key])).stdout).toContain("--max-tokens");
    expect(stopped.usage.costUsd).not.toBe(0);
    expect(model.requests.length).toBeLessThan(20);
  });
});
