import { expect, it } from "vitest";
import { mean, parseSuite, rate, score, toHtml, toJunit, toMarkdown } from "../../src/evals/index.ts";
import { emptyTrial, withHidden } from "../../src/evals/trial.ts";

const SUITE = `agents: [codex, { name: 小さい, agent: claude, model: 4.10 }]
tasks:
  - name: Überlauf
    task: |
      إصلاح
      two lines
    checks: true
`;

it("reads a suite alike with a BOM, with CRLF and as JSON, and keeps scalars as text", () => {
  const { suite } = parseSuite(SUITE, "s");
  expect(suite).toMatchObject({
    agents: [{ name: "codex" }, { name: "小さい", model: "4.10" }],
    tasks: [{ task: "إصلاح\ntwo lines", checks: ["true"] }],
  });
  for (const text of [`\ufeff${SUITE}`, SUITE.replaceAll("\n", "\r\n"), JSON.stringify(suite, null, "\t")])
    expect(parseSuite(text, "s").suite).toEqual(suite);
});

it("shares settings between tasks through anchors", () => {
  const text = "agents: [a]\ntasks:\n  - &t { name: one, task: x, checks: c }\n  - { <<: *t, name: two }\n";
  expect(parseSuite(text, "s").suite.tasks[1]).toMatchObject({ name: "two", checks: ["c"] });
});

it.each([
  ["", "s:1:1: The suite is empty"],
  [`${SUITE}    chekcs: x\n`, "s:8:5: tasks.0.chekcs: Unknown key"],
  [`${SUITE}repeats: 0\n`, "s:8:1: repeats: Expected a whole number"],
  [`${SUITE}repeats: 9000\n`, "s:8:1: repeats: Tasks × agents × repeats may be 10000 at most"],
  [`${SUITE}attempts: 101\n`, "s:8:1: attempts: Too big"],
  [`${SUITE}    timeout: 30d\n`, "s:8:5: tasks.0.timeout: Expected at most 24 days"],
  [`${SUITE}    timeout: 90\n`, "s:8:5: tasks.0.timeout: Expected a duration with a unit"],
  [`${SUITE}  - name: b\n    checks: x\n`, "s:8:5: tasks.1.task: Missing"],
  [`${SUITE}  - { name: b, task: x }\n`, "s:8:5: tasks.1: A task needs checks"],
  [`${SUITE}  - { name: Überlauf, task: x, checks: y }\n`, "s:8:5: tasks.1: The name Überlauf is used twice"],
  [`${SUITE}    files: { ../x: y }\n`, "s:8:14: tasks.0.files.../x: Expected a path inside the project"],
  [`${SUITE}    setup: ! grep x y\n`, "s:8:14: Put quotes around"],
  [`${SUITE}    setup: *nope\n`, "s:8:12: No anchor is named nope"],
  [`${SUITE}    <<: x\n`, "s:8:5: << merges a map"],
  [`${SUITE}\tsetup: x\n`, "s:8:1: Tabs are not allowed"],
  [`${SUITE}tasks: []\n`, "s:8:1: Map keys must be unique"],
  [SUITE.replace("model", "modle"), "s:1:45: agents.1.modle: Unknown key"],
  ['{\n"agents": ["a"]\n"tasks": []}', "s:3:1:"],
])("names the line and the cause: %#", (text, message) => {
  expect(() => parseSuite(text, "s")).toThrow(message);
});

it("gives the textbook intervals", () => {
  const near = (low, high) => [expect.closeTo(low, 3), expect.closeTo(high, 3)];
  // Newcombe 1998, table II.
  expect(rate(81, 263).interval).toEqual(near(0.2553, 0.3662));
  expect(rate(0, 20).interval).toEqual(near(0, 0.1611));
  expect(mean([9, 10, 11, null])).toEqual({ value: 10, interval: near(7.5157, 12.4843), n: 3 });
  expect(mean([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]).interval).toEqual(near(3.7719, 8.2281));
  expect(mean([null, null])).toEqual({ value: null, interval: null, n: 0 });
});

const CELL = { task: "t", agent: "a", repeat: 1 };
const PASSED = { ...emptyTrial(CELL, "missing", ""), outcome: "unbroken", saidDone: true };

it("passes no trial that is missing or broken, or whose hidden check could not run", () => {
  const unchecked = withHidden(PASSED, [{ command: "c", round: "result", status: "unavailable" }]);
  const trials = [PASSED, unchecked, emptyTrial(CELL, "missing", ""), emptyTrial(CELL, "broken", "")];
  const agents = score(trials);
  expect(agents).toMatchObject([{ trials: 4, passed: 1, unbroken: { value: 0.25 }, costUsd: { value: null } }]);
  expect(toJunit({ suite: "s", agents, trials }).match(/<failure /g)).toHaveLength(3);
});

it("keeps an agent's text as text in every format", () => {
  const text = '"/><img src=x>`\n# [a](b) @all\u001b[2J\0\uffff';
  const trials = [{ ...emptyTrial(CELL, "broken", text), transcript: [{ kind: "text", text }] }];
  const report = { suite: "s", agents: score(trials), trials };
  for (const markup of [toHtml(report), toJunit(report)]) {
    expect(markup).toContain("&quot;/&gt;&lt;img src=x&gt;");
    expect(markup).not.toMatch(/<img|[^\P{Cc}\n]/u);
  }
  expect(toJunit(report)).not.toContain("\uffff");
  expect(toMarkdown(report)).toMatch(/^- `t \/ a #1` broken: `"\/><img src=x>' # \[a\]\(b\) @all[^`\p{Cc}]*`$/mu);
});
