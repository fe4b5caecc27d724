// Bulldog's three ports, as the conformance suites take them.

import { createServer } from "node:http";
import { expect } from "vitest";
import { createLinkPort } from "../../src/runner/link-port.ts";
import { RunnerHub } from "../../src/server/fleet/runner-hub.ts";
import { Tickets } from "../../src/server/fleet/tickets.ts";
import { appendControlEvents } from "../../src/store/runs/allocator.ts";
import { readEvents } from "../../src/store/runs/events.ts";
import { createStorePort } from "../../src/store/runs/port.ts";
import { identityOf } from "../../src/store/runs/runs.ts";
import { createMemoryControlPlane } from "../../src/testing/index.ts";
import { Desk } from "../support/desk.ts";
import { dial, listen } from "../support/link.ts";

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

/** The store's subject, reached through an outbox and a real socket. A restart is the server's. */
export async function overLink(engine) {
  const { desk, ...store } = await inStore(engine);
  const [tickets, sockets] = [new Tickets(), []];
  let hub = new RunnerHub(desk.context, tickets);
  const http = createServer().on("upgrade", (request, socket, head) => {
    sockets.push(socket);
    hub.upgrade(request, socket, head).catch(() => socket.destroy());
  });
  const link = dial({ serverUrl: await listen(http), ticket: tickets.issue() });
  const drop = () => sockets.splice(0).map((socket) => socket.destroy());
  const connected = () => expect.poll(() => link.isConnected && hub.isConnected, { interval: 1 }).toBe(true);
  return {
    ...store,
    connect: () => connected().then(() => createLinkPort(link)),
    // The server announces a commit before it acknowledges it.
    cut: (when) => (when === "before commit" ? drop() : desk.context.changes.once("committed", drop)),
    async restart() {
      await desk.restart();
      hub = new RunnerHub(desk.context, tickets);
      drop();
    },
  };
}
