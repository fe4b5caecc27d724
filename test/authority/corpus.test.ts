// Paperclip's status authority corpus, which is kept outside this repository.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { ENGINES } from "../support/databases.ts";
import { Desk } from "../support/desk.ts";
import { REFERENCE } from "../support/suites.ts";
import { observe, snapshot, violations } from "./observe.ts";
import { SCENES } from "./scenes.ts";

const { fixtures = [] } = REFERENCE
  ? JSON.parse(readFileSync(join(REFERENCE, "spec/status-authority-corpus.json")))
  : {};

/** These rows are about retrofitting an older installation, so their scenes are the nearest analogues. */
const RETROFIT = ["MIG-01", "COMP-04", "MIG-09"];
const rowsOf = ({ covers }) => Object.values(covers).flat();
const titled = fixtures.map((each) => ({
  ...each,
  title: `${each.id}${rowsOf(each).some((row) => RETROFIT.includes(row)) ? " (analogue)" : ""}`,
}));

/** Each field with every other value that the corpus gives it, each effect on the wrong list, and each ceiling too low. */
function mutations(expected, seen) {
  const { requiredEffects, forbiddenEffects, maxWakeCount, maxNotificationCount, ...exact } = expected;
  const others = (field) =>
    [...new Set(fixtures.map((each) => each.expected[field]))].filter((value) => value !== exact[field]);
  return [
    ...Object.keys(exact).flatMap((field) => others(field).map((value) => ({ [field]: value }))),
    ...forbiddenEffects.map((name) => ({ requiredEffects: [...requiredEffects, name] })),
    ...requiredEffects.map((name) => ({ forbiddenEffects: [...forbiddenEffects, name] })),
    { maxWakeCount: seen.wakeCount - 1 },
    { maxNotificationCount: seen.notificationCount - 1 },
  ];
}

async function replay(desk, scene, { start, end }, { attempts, ...limits }) {
  await scene.mend?.();
  if (scene.mend) desk.advance(30_000);
  for (let attempt = 1; attempt < attempts; attempt += 1) {
    if (attempt === 1) await desk.restart();
    await scene.step(
      () => {},
      () => {},
    );
  }
  const last = await snapshot(desk, scene);
  const digests = (state) => state.decisions.slice(start.decisions.length).map((row) => row.decision_digest);
  expect(digests(last).length).toBeLessThanOrEqual(limits.maxSemanticDecisions);
  if (scene.mend) expect([digests(last).length, last.run.status]).toEqual([1, "succeeded"]);
  else expect(digests(last)).toEqual(digests(end));
  if (!limits.sameDecisionDigest)
    expect(last.decisions.at(-1).decision_digest).not.toBe(last.decisions[0].decision_digest);
  for (const name of ["wakes", "interactions"])
    expect(last[name].length - start[name].length).toBeLessThanOrEqual(limits.maxDomainEffectsPerKey);
  expect(last.ledger.filter((row) => row.attempts > limits.maxDomainEffectsPerKey)).toEqual([]);
}

describe.skipIf(!REFERENCE)("the status authority corpus", () => {
  it("has 52 fixtures for 70 rows", () => {
    expect([fixtures.length, new Set(fixtures.flatMap(rowsOf)).size]).toEqual([52, 70]);
  });

  describe.each(ENGINES)("on %s", (engine) => {
    it.each(titled.map((each) => [each.title, each]))("%s", async (_, { given, expected, replay: limits }) => {
      const desk = await Desk.open(engine);
      const scene = await SCENES[given.completionState](desk, given);
      const start = await snapshot(desk, scene);
      const states = { start, prior: start };
      const mark = (name) => async () => {
        states[name] = await snapshot(desk, scene);
      };
      await scene.step(mark("prior"), mark("crashed"));
      await mark("end")();
      const seen = await observe(desk, scene, states);

      expect(states.prior.issue.status).toBe(given.priorIssueStatus);
      expect(violations(seen, expected)).toEqual([]);
      const survivors = mutations(expected, seen).filter(
        (change) => violations(seen, { ...expected, ...change }).length === 0,
      );
      expect(survivors).toEqual([]);
      await replay(desk, scene, states, limits);
    });
  });
});
