import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { isSettled } from "../../src/protocol/views.ts";
import { describeWait } from "../../src/protocol/wording.ts";
import { executeSession } from "../../src/runner/runtime.ts";
import { changeAgent, removeAgent } from "../../src/store/company/agents.ts";
import { startNextRun } from "../../src/store/dispatch/dispatch.ts";
import { Gate } from "../../src/store/dispatch/gate.ts";
import { usageByDay } from "../../src/store/dispatch/usage.ts";
import { listRunners } from "../../src/store/fleet/runners.ts";
import { openInteraction } from "../../src/store/people/interactions.ts";
import { ownedBy } from "../../src/store/rows.ts";
import { recentRuns } from "../../src/store/runs/runs.ts";
import { ENGINES } from "../support/databases.ts";
import { agentOn, EXITED_ZERO, Office } from "./support.ts";

const HOUR = 3_600_000;
const issuesOf = (runs) => runs.map(({ issue_id }) => issue_id);
const inSeconds = (seconds) => new Date(Date.now() + seconds * 1000).toISOString();

async function queue(office, count, spec) {
  const ids = [];
  while (ids.length < count) ids.push(await office.issue(spec));
  return ids;
}

describe.each(ENGINES)("the gate on %s", (engine) => {
  test("starts four runs, oldest first, and tells the fifth why it waits", async () => {
    const office = await Office.open(engine);
    const ids = await queue(office, 5);
    const runs = await office.dispatch();
    expect(issuesOf(runs)).toEqual(ids.slice(0, 4));
    expect(await office.delay(ids[4])).toMatchObject({
      code: "concurrency",
      reason: expect.stringContaining("4 runs"),
    });
    expect(isSettled(await office.view(ids[4]))).toBe(false);
    expect(await listRunners(office.db, office.companyId)).toMatchObject([{ id: "runner", running: 4 }]);
    await office.fail(runs[0], "provider_model");
    expect(issuesOf(await office.dispatch())).toEqual([ids[4]]);
  });

  test("an issue that comes after another names it", async () => {
    const office = await Office.open(engine);
    const { id, key } = await office.view(await office.issue());
    const later = await office.issue({ after: [key] });
    expect(issuesOf(await office.dispatch())).toEqual([id]);
    expect(describeWait(await office.view(later))).toBe(`Waiting for ${key} to end.`);
  });

  test("dispatchers that race do not pass the cap", async () => {
    const office = await Office.open(engine);
    await office.set({ concurrency: 2 });
    await queue(office, 6);
    const race = async () => {
      for (let tries = 0; tries < 4; tries++) await startNextRun(office.db, { runnerIds: ["runner"], brief: () => "" });
    };
    await Promise.all([race(), race(), race(), race()]);
    expect(await recentRuns(office.db, office.companyId, 10)).toHaveLength(2);
  });

  test("a paused agent starts none of 50 issues across a restart, and then two at most", async () => {
    const office = await Office.open(engine);
    const agent = await office.save("night", { concurrency: 2 });
    await changeAgent(office.db, office.companyId, "night", { state: "paused" });
    const ids = await queue(office, 50, { agent });
    const other = await office.issue();
    await office.restart();
    expect(issuesOf(await office.dispatch())).toEqual([other]);
    expect(await office.delay(ids[49])).toMatchObject({ code: "paused", command: "bulldog agent resume night" });
    await expect(office.act(ids[0], "retry")).rejects.toThrow("bulldog agent resume night");
    await expect(removeAgent(office.db, office.companyId, "night")).rejects.toMatchObject({ code: "wrong_state" });

    await changeAgent(office.db, office.companyId, "night", { state: "active" });
    const runs = await office.dispatch();
    expect(issuesOf(runs)).toEqual(ids.slice(0, 2));
    expect((await office.delay(ids[49])).code).toBe("concurrency");
    // A retry after a crash is a start like any other.
    await office.set({ paused: true });
    await office.fail(runs[0], "runner_restarted");
    office.pass(HOUR);
    expect(await office.dispatch()).toEqual([]);
    expect((await office.delay(ids[0])).reason).toBe("All runs are paused.");
  });

  test("ten agents with nothing to do start no run in a day", async () => {
    const office = await Office.open(engine);
    for (let n = 0; n < 10; n++) await office.save(`agent-${n}`);
    await office.issue({ agent: agentOn("agent-0", { name: "agent-0" }) });
    await office.fail((await office.dispatch())[0], "provider_model");
    for (let hour = 0; hour < 24; hour++) {
      office.pass(HOUR);
      await office.reconcile();
      await office.dispatch();
    }
    expect(await recentRuns(office.db, office.companyId, 10)).toHaveLength(1);
  });
});

describe.each(ENGINES)("accounts on %s", (engine) => {
  test("a quota error parks 20 issues until the reset, and uses no attempt", async () => {
    const office = await Office.open(engine);
    await office.set({ concurrency: 1 });
    const ids = await queue(office, 20, { agent: agentOn("team"), limits: { attempts: 1 } });
    const resetAt = inSeconds(90);
    await office.fail((await office.dispatch())[0], "provider_quota", { resetAt });
    await office.set({ concurrency: 30 });
    const other = await office.issue({ agent: agentOn("other") });
    office.pass(89_000);
    await office.restart();
    expect(issuesOf(await office.dispatch())).toEqual([other]);
    for (const id of [ids[0], ids[19]]) expect(await office.delay(id)).toMatchObject({ code: "quota", until: resetAt });

    office.pass(1000);
    expect(issuesOf(await office.dispatch()).sort()).toEqual(ids.toSorted());
    expect(await office.view(ids[0])).toMatchObject({ summary: { attempts: 1 }, runs: [{}, { wake: "held" }] });
  });

  test("an unknown reset is waited for ever longer, and not for ever", async () => {
    const office = await Office.open(engine);
    const id = await office.issue();
    const minutes = [];
    for (let [run] = await office.dispatch(); run; [run] = await office.dispatch()) {
      await office.fail(run, "provider_quota");
      expect(await office.dispatch()).toEqual([]);
      const until = (await office.delay(id))?.until;
      if (until) minutes.push(Math.round((Date.parse(until) - Date.now()) / 60_000));
      office.pass(HOUR);
    }
    expect(minutes).toEqual([1, 2, 4, 8, 16, 32, ...Array(24).fill(60)]);
    expect((await office.view(id)).path.kind).toBe("recovery");
  });

  test("a later error with an earlier reset does not shorten a park", async () => {
    const office = await Office.open(engine);
    const [id] = await queue(office, 2);
    const [first, second] = await office.dispatch();
    const resetAt = inSeconds(500);
    await office.fail(first, "provider_quota", { resetAt });
    await office.fail(second, "provider_quota", { resetAt: inSeconds(5) });
    office.pass(6000);
    expect(await office.dispatch()).toEqual([]);
    expect((await office.delay(id)).until).toBe(resetAt);
  });

  test("only a quota error moves an issue to its fallback, where it stays", async () => {
    const office = await Office.open(engine);
    const spec = { agent: agentOn("first"), fallback: [agentOn("second")] };
    const id = await office.issue(spec);
    const next = async (run, code, more) => {
      await office.fail(run, code, more);
      office.pass(1000);
      return (await office.dispatch())[0];
    };
    const [start] = await office.dispatch();
    await office.emit(start, "session.started", { providerSessionId: "thread" });
    const retried = await next(start, "harness_exited");
    expect(retried).toMatchObject({ account: "first", input: { session: { conversation: { id: "thread" } } } });

    const moved = await next(retried, "provider_quota", { resetAt: inSeconds(60) });
    expect(moved.input).toMatchObject({ spec: { agent: { command: ["second"] } }, session: { conversation: null } });
    expect(moved.input.session.envelope.update).toContain("ran out of quota");
    await office.issue(spec);
    expect(await office.dispatch()).toMatchObject([{ account: "second", message_json: "null" }]);

    office.pass(HOUR);
    expect((await next(moved, "harness_exited")).account).toBe("second");
    expect((await office.view(id)).summary.attempts).toBe(1);
  });

  test("a login error pauses its account once, until a person retries", async () => {
    const office = await Office.open(engine);
    await office.set({ concurrency: 1 });
    const ids = await queue(office, 3, { agent: agentOn("team"), fallback: [agentOn("spare")] });
    await office.fail((await office.dispatch())[0], "provider_login");
    await office.set({ concurrency: 4 });
    office.pass(240 * HOUR);
    expect(await office.dispatch()).toEqual([]);
    expect((await Gate.read(office.db, office.companyId)).view.parked).toMatchObject([
      { account: "team", code: "login" },
    ]);
    expect(isSettled(await office.view(ids[2]))).toBe(true);

    await office.act(ids[2], "retry", { message: "Logged in." });
    const runs = await office.dispatch();
    expect(runs.map(({ account }) => account)).toEqual(["team", "team", "team"]);
    expect(runs.find(({ issue_id }) => issue_id === ids[2]).input.session.envelope.update).toContain("Logged in.");
    expect((await office.view(ids[0])).summary.attempts).toBe(1);
  });
});

describe.each(ENGINES)("budgets on %s", (engine) => {
  test("a million unpriced tokens are stopped mid-run at a cap of 100,000", async () => {
    const office = await Office.open(engine);
    const id = await office.issue({ limits: { maxTokens: 100_000 } });
    const [run] = await office.dispatch();
    let isInterrupted = false;
    const openSession = async ({ sink }) => ({
      ...{ id: "thread", model: null, version: "1", canResume: true, close: async () => {} },
      async interrupt() {
        isInterrupted = true;
      },
      async runTurn() {
        for (let n = 0; n < 100 && !isInterrupted; n++)
          await nextTurn(sink.usage({ scope: "delta", inputTokens: 10_000 }));
        return { state: isInterrupted ? "interrupted" : "completed" };
      },
    });
    await executeSession({ port: office.port(run), backend: { kind: "test", openSession }, input: run.input.session });
    await office.reconcile();
    expect(await office.view(id)).toMatchObject({
      path: { kind: "recovery", reason: expect.stringContaining("--max-tokens") },
      summary: { usage: { inputTokens: 100_000, costUsd: null } },
    });
  });

  test("a resumed conversation is charged only for what it adds, at an unknown cost", async () => {
    const office = await Office.open(engine);
    const id = await office.issue({ limits: { maxTokens: 10_000 } });
    const total = (inputTokens) => ({ scope: "conversation", inputTokens });
    const [first] = await office.dispatch();
    await office.emit(first, "session.started", { providerSessionId: "thread" });
    await office.use(first, total(1000));
    await office.fail(first, "runner_stopped");
    const [second] = await office.dispatch();
    expect(second.input.session.tokensLeft).toBe(9000);
    await office.use(second, total(1800), total(1800));
    expect((await recentRuns(office.db, office.companyId, 2)).map((run) => run.input_tokens)).toEqual([800, 1000]);
    expect((await office.view(id)).summary.usage).toEqual({ inputTokens: 1800, outputTokens: 0, costUsd: null });
  });

  test("runs that share a daily budget are stopped together, and go on the next day", async () => {
    const office = await Office.open(engine);
    const agent = await office.save("night", { dailyTokens: 1000 });
    const [id] = await queue(office, 2, { agent });
    await office.issue();
    const [one, two, other] = await office.dispatch();
    await office.use(one, { inputTokens: 600, cacheReadTokens: 50_000 });
    expect(await office.stops(one)).toEqual([]);
    await office.use(two, { outputTokens: 400 });
    for (const run of [one, two, one]) expect(await office.stops(run)).toEqual(["daily_budget_spent"]);
    expect(await office.stops(other)).toEqual([]);

    for (const run of [one, two]) await office.fail(run, "daily_budget_spent");
    expect(await office.dispatch()).toEqual([]);
    expect(await office.delay(id)).toMatchObject({ code: "daily_budget", until: "2027-03-02T00:00:00.000Z" });
    office.pass(12 * HOUR);
    expect(await office.dispatch()).toHaveLength(2);
    const usage = await usageByDay(office.db, office.companyId, 2);
    expect(usage.map(({ day, agent, runs, tokens, costUsd }) => [day, agent, runs, tokens, costUsd])).toEqual([
      ["2027-03-01", "night", 2, 1000, null],
      ["2027-03-02", "acp", 1, 0, null],
      ["2027-03-02", "night", 2, 0, null],
    ]);
  });

  test("fractions of a cent add up to the company's budget", async () => {
    const office = await Office.open(engine);
    await office.set({ dailyCost: 0.01, concurrency: 1 });
    const ids = await queue(office, 11);
    for (let n = 0; n < 10; n++) {
      const [run] = await office.dispatch();
      await office.use(run, { providerCostUsd: 0.001 });
      await office.fail(run, "provider_model");
    }
    expect(await office.dispatch()).toEqual([]);
    expect((await office.delay(ids[10])).command).toBe("bulldog settings set dailyCost MORE");
    await office.set({ dailyCost: null });
    expect(await office.dispatch()).toHaveLength(1);
  });

  test("one run of unknown cost makes an issue's total unknown", async () => {
    const office = await Office.open(engine);
    const id = await office.issue();
    const [first] = await office.dispatch();
    await office.use(first, { inputTokens: 5, providerCostUsd: 0.5 });
    expect((await office.view(id)).summary.usage.costUsd).toBe(0.5);
    await office.fail(first, "runner_stopped");
    await office.use((await office.dispatch())[0], { inputTokens: 5 });
    expect((await office.view(id)).summary.usage.costUsd).toBeNull();
  });

  test("time binds an issue, and leaves out a person's answer and a machine's sleep", async () => {
    const office = await Office.open(engine);
    await office.issue({ limits: { maxTimeMs: 15_000 } });
    const [run] = await office.dispatch();
    expect(await office.stops(run, 5 * HOUR)).toEqual([]);
    await openInteraction(office.db, ownedBy(run), { runId: run.id, kind: "permission", title: "?", prompt: "?" });
    expect(await office.stops(run, 9000)).toEqual([]);
    await office.db.updateTable("interactions").set({ state: "accepted" }).execute();
    expect(await office.stops(run, 4000)).toEqual([]);
    expect(await office.stops(run, 1000)).toEqual(["time_budget_spent"]);
  });

  test("delegated issues spend the limits of the issue at the top", async () => {
    const office = await Office.open(engine);
    const parent = await office.issue({ limits: { maxTokens: 1000 } });
    const [top] = await office.dispatch();
    await office.use(top, { inputTokens: 700 });
    const child = await office.issue({ parent });
    const [middle] = await office.dispatch();
    expect(middle.input.session.tokensLeft).toBe(300);
    await office.use(middle, { inputTokens: 300 });
    expect(await office.stops(top)).toEqual(["token_budget_spent"]);

    const grandchild = await office.issue({ parent: child });
    expect(await office.dispatch()).toEqual([]);
    expect((await office.delay(grandchild)).code).toBe("issue_budget");
    await office.act(grandchild, "retry");
    expect(await office.dispatch()).toMatchObject([{ input: { session: { tokensLeft: 1000 } } }]);
  });
});

describe.each(ENGINES)("modes on %s", (engine) => {
  const NATIVE_TABLES = [
    "completion_contracts",
    "native_run_results",
    "native_run_finalizations",
    "work_assessments",
    "status_decisions",
  ];
  const withOneShot = agentOn("team", { oneShot: ["stand-in"] });

  test("a one-shot run writes no native record from start to approval", async () => {
    const office = await Office.open(engine);
    const id = await office.issue({ agent: { harness: "process", command: ["tool"] }, trust: true });
    const [run] = await office.dispatch();
    await office.complete(run, EXITED_ZERO);
    await office.fail(run, "runner_lost");
    expect(await office.view(id)).toMatchObject({
      status: "in_review",
      native: false,
      summary: { resolvedMode: "legacy", runStatus: "succeeded", legacyAdapterInvocationCount: 1 },
    });
    expect(await office.act(id, "approve")).toMatchObject({ status: "done", basis: "reviewed" });
    for (const table of NATIVE_TABLES) expect(await office.db.selectFrom(table).selectAll().execute()).toEqual([]);
  });

  test("a cancel, or a person's status, outlasts the one-shot run that it came during", async () => {
    const office = await Office.open(engine);
    const ids = await queue(office, 3, { agent: { harness: "process", command: ["tool"] } });
    const runs = await office.dispatch();
    await office.act(ids[0], "cancel");
    await office.act(ids[1], "cancel", { scope: "run" });
    await office.act(ids[2], "status", { status: "blocked" });
    for (const run of runs) await office.complete(run, EXITED_ZERO);
    const views = await Promise.all(ids.map((id) => office.view(id)));
    expect(views.map(({ status, path, summary }) => [status, path?.kind, summary.runStatus])).toEqual([
      ["cancelled", undefined, "cancelled"],
      ["in_progress", "parked", "cancelled"],
      ["blocked", "blocker", "succeeded"],
    ]);
  });

  test("the kill switch changes new runs only, and a native failure never falls back", async () => {
    const office = await Office.open(engine);
    const [able, unable] = [await office.issue({ agent: withOneShot }), await office.issue()];
    await office.fail((await office.dispatch())[0], "harness_exited");
    office.pass(1000);
    const [retried] = await office.dispatch();
    expect(retried.runtime_mode).toBe("native");

    await office.set({ native: false });
    for (const run of await recentRuns(office.db, office.companyId, 2)) await office.fail(run, "runner_stopped");
    expect((await office.view(able)).verdict.reasonCode).toBe("run_failed_partial_evidence_preserved");
    expect(await office.dispatch()).toMatchObject([
      { issue_id: able, contract_id: null, input: { mode: "legacy", spec: { agent: { command: ["stand-in"] } } } },
    ]);
    expect((await office.view(able)).runs.map(({ mode }) => mode)).toEqual(["native", "native", "legacy"]);
    expect((await office.delay(unable)).code).toBe("paperclip_runner_rollout_disabled");
    for (const spec of [{}, { agent: withOneShot, mode: "plan" }, { agent: withOneShot, permissions: "deny-all" }])
      await expect(office.issue(spec)).rejects.toMatchObject({ code: "paperclip_runner_rollout_disabled" });
    const contract = { reviewer: "release" };
    await expect(office.issue({ agent: withOneShot, contract })).rejects.toThrow("Native runs are switched off");
    const command = { harness: "process", command: ["tool"] };
    await expect(office.issue({ agent: command, contract })).rejects.toThrow("has no contract");

    const madeWhileOff = await office.issue({ agent: withOneShot });
    await office.set({ native: true });
    expect(await office.dispatch()).toMatchObject([
      { issue_id: unable, runtime_mode: "native" },
      { issue_id: madeWhileOff, runtime_mode: "legacy" },
    ]);
  });
});
