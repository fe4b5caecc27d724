import { describe, expect, it } from "vitest";
import { checkAnswers } from "../../src/server/people/check-answers.ts";
import { ENGINES } from "../support/databases.ts";
import { completionOf, reportOf } from "../support/desk.ts";
import { agentAt, waitingFor } from "./support.ts";

const items = ["a", "b"].map((id) => ({ id, label: `Item ${id}` }));
const pick = (...selectedOptionIds) => ({ selectedOptionIds });
const questions = [
  { id: "one", prompt: "Which?", selectionMode: "single", options: items },
  { id: "why", prompt: "Why?" },
];

const KINDS = [
  ["confirmation", {}, { verdict: pick("maybe") }, { verdict: pick("yes") }, "Approve"],
  ["checkbox", { items }, { items: pick("c") }, { items: pick("a", "b") }, "Item a (a), Item b (b)"],
  ["suggest_tasks", { items }, { items: { text: "all" } }, { items: pick("b") }, "Item b"],
  ["item_verdicts", { items }, { a: pick("approve") }, { a: pick("approve"), b: pick("defer") }, "Defer"],
  [
    "questions",
    { questions },
    { one: pick("a", "b"), why: { text: "So" } },
    { one: pick("a"), why: { text: "So" } },
    "So",
  ],
];

describe.each(ENGINES)("questions on %s", (engine) => {
  it("takes each of the five kinds once, against its choices, after a restart", async () => {
    let agent = await agentAt(engine);
    const { desk, id } = agent;
    for (const [interactionKind, payload, wrong, right, words] of KINDS) {
      const { interactionId: requestId } = await agent.tool("request_human_input", {
        ...{ interactionKind, payload },
        ...{ title: "Title", prompt: "Prompt" },
      });
      await desk.complete(agent.run, waitingFor("response_wake"));
      await desk.restart();
      expect((await desk.api(`/issues/${id}/requests`))[0]).toMatchObject({ id: requestId, kind: interactionKind });
      expect((await desk.act(id, "answer", { requestId, answers: wrong })).http).toBe(400);
      expect(await desk.start()).toBeUndefined();
      const both = await Promise.all([1, 2].map(() => desk.act(id, "answer", { requestId, answers: right })));
      expect(both.map(({ http }) => http).sort()).toEqual([200, 409]);
      agent = await agentAt(desk, null);
      expect(agent.run.update).toContain(words);
    }
    expect((await desk.view(id)).summary.attempts).toBe(1);
  });

  it("holds back done for a message that comes between the assessment and the commit", async () => {
    const { desk, id, run } = await agentAt(engine);
    await desk.call(run, "completeRun", completionOf(reportOf()));
    await desk.db.updateTable("commands").set({ state: "completed" }).execute();
    await desk.race(run, () => desk.act(id, "say", { text: "One more thing" }));
    await desk.reconcile();
    expect(await desk.view(id)).toMatchObject({ status: "in_progress", path: { kind: "queued" } });
  });
});

describe("an answer in words", () => {
  const check = (textValidation, text) =>
    checkAnswers(
      { questions: [{ id: "q", prompt: "Q", required: true, answerMode: "text", textValidation }] },
      { q: { text } },
    );

  it.each([
    [{}, " ", "needs an answer"],
    [{ minLength: 3 }, "🐶🐶", "at least 3"],
    [{ inputType: "integer" }, "1.5", "whole number"],
    [{ inputType: "number", maximum: 2 }, "2.5", "at most 2"],
    // A backtracking engine would not finish this one.
    [{ pattern: "^(a+)+$" }, `${"a".repeat(50_000)}!`, "matches"],
    [{ pattern: "^(?=.*\\d)" }, "no digit", "matches"],
    [{ pattern: "^(?=a)(a+)+$" }, `${"a".repeat(50_000)}!`, "matches"],
  ])("is held to %j", (rules, text, fault) => expect(check(rules, text)).rejects.toThrow(fault));

  it.each(["^\\d{3}-\\u0041$", "^(?=.*A)\\d", "(?<=x)\\1("])("can meet the pattern %s", (pattern) =>
    expect(check({ pattern }, "123-A")).resolves.toBeUndefined(),
  );
});
