// The cases for what a driver reports: events, usage and failures.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { REPLY_USAGE, type Refusal, type Reply } from "../scripted-model.ts";
import { converse, DONE } from "./control.ts";
import { FINISH } from "./issues.ts";
import type { Rig } from "./rig.ts";

const finished = (rig: Rig, operation: string): Record<string, unknown> | undefined =>
  rig.payloads("tool.execution.completed").find((call) => call.operation === operation);

export async function events(rig: Rig): Promise<string> {
  const session = await rig.open();
  const first = { thought: "Weighing it.", text: "Héllo there, 世界.", shell: "touch made; echo out$((1+1)); exit 3" };
  await converse(rig, session, [first, FINISH, DONE]);
  assert.equal(rig.text, "Héllo there, 世界.Done.");
  assert.deepEqual(rig.called, ["paperclip_finish"]);
  assert.deepEqual(new Set(rig.model.requests.map(({ model }) => model)), new Set([rig.modelId.replace(/^\w+\//, "")]));
  assert.match(JSON.stringify(rig.payloads("item.completed")), /"kind":"reasoning","text":"[^"]*Weighing it/);
  assert.equal(rig.payloads("tool.execution.started").length, rig.payloads("tool.execution.completed").length);
  const { name, output, exitCode } = finished(rig, "execute") ?? {};
  assert.match(String(name), /exit 3/);
  assert.match(String(output), /out2/);
  assert.equal(exitCode ?? 3, 3);
  return exitCode === 3 ? "yes" : "no exit code";
}

export async function fileChange(rig: Rig): Promise<string> {
  const write = rig.target.calls?.write?.(join(rig.cwd, "new.txt"));
  if (!write) return "not observed";
  await converse(rig, await rig.open(), [write, DONE]);
  assert.equal(readFileSync(join(rig.cwd, "new.txt"), "utf8").trim(), "x");
  assert.equal(finished(rig, "edit")?.target, "new.txt");
  assert.equal(rig.text, "Done.");
  return "yes";
}

export async function plan(rig: Rig): Promise<string> {
  const reply = rig.target.calls?.plan;
  if (!reply) return "not observed";
  await converse(rig, await rig.open(), [reply, DONE]);
  assert.match(JSON.stringify(rig.payloads("plan.updated")), /"body":"Look"/);
  return "yes";
}

export async function subagent(rig: Rig): Promise<string> {
  const reply = rig.target.calls?.subagent;
  if (!reply) return "not observed";
  await converse(rig, await rig.open(), [reply, ...Array.from({ length: 8 }, () => DONE)]);
  assert.equal(rig.payloads("delegation.started").length, 1);
  assert.equal(rig.payloads("delegation.completed").length, 1);
  return "yes";
}

export async function compaction(rig: Rig): Promise<string> {
  const session = await rig.open();
  const summaries = Array.from({ length: 8 }, () => ({ text: "A summary. ".repeat(80) }));
  // Some harnesses compact when the count says that the context is full, and others once the provider does.
  const replies: Reply[] = [DONE, DONE, { ...DONE, inputTokens: 2_000_000 }, DONE, { refuse: "context" }];
  for (const reply of replies) {
    rig.model.script([reply, ...summaries]);
    await session.runTurn("Go on. ".repeat(6000));
    if (rig.payloads("context.compacted").length > 0) return "yes";
  }
  return "not observed";
}

export async function usage(rig: Rig): Promise<string> {
  const { input, cached, output } = REPLY_USAGE;
  const expectRequests = (count: number): void => {
    const { inputTokens, cacheReadTokens, outputTokens } = rig.meter.run;
    const expected = [input - cached, cached, output].map((each) => each * count);
    assert.deepEqual([inputTokens, cacheReadTokens, outputTokens], expected);
  };
  const first = await rig.open();
  let isEarly = false;
  const last = (): typeof DONE => {
    isEarly = rig.meter.run.inputTokens > 0;
    return DONE;
  };
  await converse(rig, first, [{ shell: "echo one" }, { shell: "echo two" }, last]);
  expectRequests(3);
  await converse(rig, first, [DONE]);
  expectRequests(4);
  await first.close();
  await converse(rig, await rig.open({ resumeId: first.id }), [DONE]);
  expectRequests(1);
  return `${isEarly ? "each request" : "each turn"}${rig.meter.costKnown ? ", cost" : ""}`;
}

export function refusal(refuse: Refusal): (rig: Rig) => Promise<string> {
  return async (rig) => {
    const session = await rig.open();
    rig.model.script([{ refuse }]);
    const outcome = await session.runTurn("Go on.");
    assert.equal(outcome.state === "failed" && outcome.failure.code, `provider_${refuse}`, JSON.stringify(outcome));
    return "yes";
  };
}
