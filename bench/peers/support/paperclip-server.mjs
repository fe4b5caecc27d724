// Paperclip's reducer, its PostgreSQL port and its server. The first two are handed events that are ready in memory.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort, startPostgres } from "../../../test/support/postgres.mjs";
import { clock, median, megabytesOf, timed } from "../../support.mjs";
import { figure, withServer } from "./measure.mjs";

const load = (modules, path) => import(`${modules}/@paperclipai/${path}.js`);

/** What a flood of distinct events comes to in Paperclip's protocol. */
const eventsOf = ({ runId, sessionId, sourceInstanceId }, length) =>
  Array.from({ length }, (_, n) => ({
    ...{ schema: "paperclip.prp.event.v1", schemaVersion: 1, eventType: "tool.execution.completed", priority: 1 },
    ...{ sourceEventId: `${runId}-${n}`, sourceSeq: n + 1, sourceInstanceId, sourceKind: "runner" },
    ...{ runId, normalizedSessionId: sessionId, turnId: "turn", emittedAt: new Date().toISOString() },
    payload: {
      ...{ schema: "paperclip.tool.execution.v1", executionId: `flood-${n}`, transport: "builtin", operation: "read" },
      ...{ name: `${n} ${clock().toFixed(2)}`.padEnd(31), status: "completed", readOnly: true, target: null },
      ...{ namespace: null, durationMs: null, exitCode: null, progress: null },
      ...{ output: null, outputBytes: 0, outputTruncated: false, outputDigest: null },
    },
  }));

export async function replay({ modules, count }) {
  const reducer = await load(modules, "server/dist/vendor/paperclip-runner/reducer/session-reducer");
  const events = eventsOf({ runId: "run", sessionId: "session", sourceInstanceId: "runner" }, count);
  const empty = reducer.createSessionSnapshotFromMetadata({ identity: { runId: "run" }, capabilities: {} });
  function reduce() {
    const { timeline } = reducer.reduceSessionEvents(empty, events);
    if (timeline.length !== count) throw new Error(`The reducer took ${timeline.length} of ${count} events.`);
  }
  const value = (1000 * count) / (await median(3, () => timed(reduce)));
  return [{ name: `reducer, ${figure(count)} events in memory`, value, unit: "events/s", beside: "replay" }];
}

async function withDatabase(modules, use) {
  const store = await load(modules, "db/dist/index");
  const { url, remove } = await startPostgres();
  return store
    .applyPendingMigrations(url)
    .then(() => use(url, store))
    .finally(remove);
}

export const ingest = ({ modules, runs, count }) =>
  withDatabase(modules, async (url, { createDb, companies, agents, issues, heartbeatRuns }) => {
    const ports = await load(modules, "server/dist/services/native-runtime/paperclip-control-plane-port");
    const db = createDb(url);
    const insert = async (table, row) => (await db.insert(table).values(row).returning())[0].id;
    const companyId = await insert(companies, { name: "Bench" });
    const agentId = await insert(agents, { companyId, name: "Scripted" });
    async function prepare() {
      const [sessionId, sourceInstanceId] = [randomUUID(), randomUUID()];
      const issueId = await insert(issues, { companyId, title: "Flood" });
      const native = { nativeIssueId: issueId, nativeSessionId: sessionId, runnerInstanceId: sourceInstanceId };
      const runId = await insert(heartbeatRuns, { companyId, agentId, runtimeMode: "native", ...native });
      const binding = { companyId, agentId, issueId, runId, sessionId, sourceInstanceId };
      const [port, events] = [new ports.PaperclipControlPlanePort(db, binding), eventsOf(binding, count)];
      return async () => {
        for (const event of events) await port.appendEvent(event);
      };
    }
    const value = await median(3, async () => {
      const floods = await Promise.all(Array.from({ length: runs }, prepare));
      return (1000 * runs * count) / (await timed(() => Promise.all(floods.map((flood) => flood()))));
    });
    return [
      { name: `PostgreSQL, ${runs} runs of ${figure(count)} at once`, value, unit: "events/s", beside: "postgres" },
    ];
  });

/** The server's own entry point, without the CLI's checks before it. PostgreSQL is up already, and is not counted. */
export const boot = ({ modules, times }) =>
  withDatabase(modules, async (DATABASE_URL) => {
    const PORT = String(await freePort());
    const quiet = { PAPERCLIP_TELEMETRY_DISABLED: "1", PAPERCLIP_ANNOUNCEMENTS_ENABLED: "false" };
    const server = {
      command: [process.execPath, `${modules}/@paperclipai/server/dist/index.js`],
      env: { DATABASE_URL, HOST: "127.0.0.1", PORT, ...quiet },
      health: `http://127.0.0.1:${PORT}/api/health`,
      pollMs: 25,
    };
    const { ms, idle } = await median(times, () =>
      withServer(server, async ({ pid, began }) => {
        const ms = clock() - began;
        await sleep(2000);
        return { ms, idle: megabytesOf([pid]) };
      }),
    );
    return [
      { name: "server start to its first answer, already migrated", value: ms, unit: "ms", beside: "boot" },
      { name: "memory after start, without PostgreSQL", value: idle, unit: "MB", beside: "memory" },
    ];
  });
