import { expect, test } from "vitest";
import { auditEvents } from "../../scripts/chaos/audit.mjs";
import { FAULTS } from "../../scripts/chaos/faults.mjs";
import { chaos } from "../../scripts/chaos/loop.mjs";
import { emptyPostgres } from "../support/databases.ts";
import { POSTGRES } from "../support/suites.ts";

// Both stores run where PostgreSQL does, as in CI. A bare `npm test` leaves the loop to `npm run chaos`.
test.runIf(POSTGRES).each(["sqlite", "postgres"])(
  "40 seeded faults on %s lose, double, strand and leave nothing",
  async (engine) => {
    const report = await chaos({ faults: 40, seed: 1, databaseUrl: engine === "postgres" && (await emptyPostgres()) });
    expect(Object.keys(report.kinds)).toHaveLength(FAULTS.length);
    expect(report.events).toBeGreaterThan(100);
    expect(report, report.logs).toMatchObject({
      eventsLost: 0,
      eventsDoubled: 0,
      effectsDoubled: 0,
      stuckIssues: [],
      leftoverProcesses: [],
    });
  },
  240_000,
);

test.each([
  ["a gap", [1, 3], [1, 2, 3], "lost"],
  ["a missing end", [1, 2], [1, 2, 3], "lost"],
  ["a repeat", [1, 2, 2], [1, 2], "doubled"],
])("the audit finds %s", async (_, stored, sent, finding) => {
  const events = stored.map((n, at) => ({ runId: "run", seq: at + 1, sourceSeq: n, sourceEventId: n }));
  const client = { getIssue: async () => ({ runs: [{ id: "run" }] }), runEvents: () => [events] };
  const seen = new Map([["issue", events.map(({ seq }) => `run ${seq}`)]]);
  expect((await auditEvents(client, { sent, seen }))[finding]).toBeGreaterThan(0);
});
