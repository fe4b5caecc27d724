// Compares what was stored with what the runner sent, what the agents wrote and what a live reader saw.
import { join } from "node:path";
import Database from "libsql";
import pg from "pg";

/** Each query counts rows that exist more often, or less often, than once. */
const DOUBLED_EFFECTS = [
  "SELECT 1 FROM native_run_results GROUP BY run_id HAVING count(*) > 1",
  `SELECT 1 FROM runs WHERE 1 <> (SELECT count(*) FROM status_decisions d JOIN work_assessments a ON a.id = d.assessment_id
     WHERE a.run_id = runs.id AND a.assessment_json LIKE '%"kind":"runner_finalizer"%')`,
  "SELECT 1 FROM status_decision_effects GROUP BY decision_id, effect_kind, target_id HAVING count(*) > 1",
  `SELECT 1 FROM issues WHERE (SELECT count(*) FROM runs WHERE issue_id = issues.id)
     <> (SELECT count(*) FROM wakes WHERE issue_id = issues.id AND state = 'started')`,
  "SELECT 1 FROM comments GROUP BY run_id, body_json HAVING count(*) > 1",
];

export async function countDoubledEffects(home, databaseUrl) {
  const db = databaseUrl ? new pg.Client(databaseUrl) : new Database(join(home, "bulldog.db"));
  await db.connect?.();
  let doubled = 0;
  for (const sql of DOUBLED_EFFECTS)
    doubled += (databaseUrl ? (await db.query(sql)).rows : db.prepare(sql).all()).length;
  await (databaseUrl ? db.end() : db.close());
  return doubled;
}

/** Adds to `tally` for a list that should count up from `first`, one at a time. */
function checkSequence(numbers, first, tally) {
  let expected = first;
  for (const number of numbers) {
    if (number < expected) tally.doubled += 1;
    else tally.lost += number - expected;
    expected = Math.max(expected, number + 1);
  }
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return [...groups.values()];
}

function auditRun(events, stepsPerTurn, tally) {
  const ofType = (type) => events.filter(({ eventType }) => eventType === type);
  checkSequence(
    events.map(({ seq }) => seq),
    1,
    tally,
  );
  for (const source of groupBy(events, ({ sourceInstanceId }) => sourceInstanceId)) {
    checkSequence(
      source.map(({ sourceSeq }) => sourceSeq),
      1,
      tally,
    );
  }
  // A killed agent wrote fewer steps, but one that reported wrote them all.
  const steps = events.flatMap(({ itemId }) => /^flood-(\d+)$/.exec(itemId)?.[1] ?? []).map(Number);
  checkSequence(ofType("run.result.proposed").length > 0 ? [...steps, stepsPerTurn] : steps, 0, tally);
  tally.doubled += Math.max(0, ofType("run.terminal").length - 1);
}

/** `sent` holds the id of every event that the runner put on the link, and `seen` each issue's live stream. */
export async function auditEvents(client, { sent, seen, stepsPerTurn }) {
  const tally = { events: 0, runs: 0, lost: 0, doubled: 0 };
  const missing = new Set(sent);
  for (const [issueId, live] of seen) {
    const stored = [];
    for (const run of (await client.getIssue(issueId)).runs) {
      const events = [];
      for await (const page of client.runEvents(run.id)) events.push(...page);
      auditRun(events, stepsPerTurn, tally);
      for (const { sourceEventId } of events) missing.delete(sourceEventId);
      stored.push(...events.map(({ runId, seq }) => `${runId} ${seq}`));
      tally.runs += 1;
    }
    const distinct = new Set(live);
    tally.events += stored.length;
    tally.lost += stored.filter((id) => !distinct.has(id)).length;
    tally.doubled += live.length - distinct.size;
  }
  return { ...tally, lost: tally.lost + missing.size };
}
