// Bulldog's three ports, as the conformance suites take them.

import { appendControlEvents } from "../../src/store/allocator.ts";
import { readEvents } from "../../src/store/events.ts";
import { createStorePort } from "../../src/store/port.ts";
import { identityOf } from "../../src/store/runs.ts";
import { createMemoryControlPlane } from "../../src/testing/index.ts";
import { Desk } from "../support/desk.ts";

export function inMemory() {
  const identity = { runId: "run", sessionId: "session", companyId: "company", issueId: "issue", agentId: "agent" };
  let state = { identity };
  const connect = () => createMemoryControlPlane(state);
  return {
    ...{ identity, connect },
    snapshot: () => connect().snapshot(),
    record: (draft) => connect().record(draft),
    restart: () => {
      state = JSON.parse(JSON.stringify(state));
    },
    recover: () => connect().snapshot().completions[0]?.result,
  };
}

export async function inStore(engine) {
  const desk = await Desk.open(engine);
  const issueId = await desk.issue();
  const run = await desk.start();
  return {
    desk,
    identity: identityOf(run),
    connect: () => createStorePort(desk.db, { runId: run.id, runnerId: "runner" }),
    record: (draft) => desk.db.transaction().execute((tx) => appendControlEvents(tx, run.id, [draft])),
    restart: () => desk.restart(),
    async snapshot() {
      const events = await readEvents(desk.db, run.id, 0, 1000);
      const [results, ends] = [
        await desk.rows("native_run_results", issueId),
        await desk.rows("native_run_finalizations", issueId),
      ];
      return {
        events: events.map(({ seq, event_json }) => ({ ...JSON.parse(event_json), seq })),
        completions: Array.from({ length: Math.max(results.length, ends.length) }, (_, at) => ({
          ...JSON.parse(ends[at]?.completion_json ?? "{}"),
          result: JSON.parse(results[at]?.result_json ?? "null"),
        })),
      };
    },
    async recover() {
      if ((await desk.api("/settings", { native: "off" })).native !== false) throw new Error("Native is still on.");
      await desk.reconcile();
      return (await desk.view(issueId)).verdict?.claim;
    },
  };
}
