import { hash } from "node:crypto";
import * as z from "zod";
import type { PrpEvent } from "../../protocol/prp/event.ts";
import { toRunView } from "../../store/issues/views.ts";
import { type EventLine, readEvents } from "../../store/runs/events.ts";
import { findRun, recentRuns } from "../../store/runs/runs.ts";
import type { Row } from "../../store/tables.ts";
import { queryNumber, type Route, route } from "./route.ts";

/** An event in the row shape of Paperclip's API, with the whole PRP event under `payload.prpEvent`. */
function paperclipRow(run: Row<"runs">, { seq, event_json }: EventLine): object {
  const prpEvent: PrpEvent = JSON.parse(event_json);
  return {
    id: seq,
    companyId: run.company_id,
    runId: run.id,
    agentId: run.agent_id,
    seq,
    eventType: prpEvent.eventType,
    stream: "system",
    level: prpEvent.eventType.endsWith("failed") ? "error" : "info",
    color: null,
    message: null,
    payload: { prpEvent },
    createdAt: prpEvent.emittedAt,
    sourceInstanceId: prpEvent.sourceInstanceId,
    sourceEventId: prpEvent.sourceEventId,
    sourceSeq: prpEvent.sourceSeq,
    sourcePayloadSha256: hash("sha256", event_json),
    protocolSchemaVersion: prpEvent.schemaVersion,
  };
}

export const runRoutes: Route[] = [
  route({
    method: "get",
    path: "/heartbeat-runs",
    summary: "The latest runs, newest first, 1,000 at most",
    input: z.object({ limit: queryNumber(50) }),
    handle: async ({ db, companyId, input }) =>
      (await recentRuns(db, companyId, Math.min(input.limit, 1000))).map((run) => ({
        ...toRunView(run),
        issueKey: run.key,
        agent: run.label,
      })),
  }),
  route({
    method: "get",
    path: "/heartbeat-runs/:id",
    summary: "One run",
    handle: async ({ db, companyId, id }) => toRunView(await findRun(db, companyId, id)),
  }),
  route({
    method: "get",
    path: "/heartbeat-runs/:id/events",
    summary: "A page of a run's events after an exclusive cursor, 1,000 at most",
    input: z.object({ after: queryNumber(0), afterSeq: queryNumber(0), limit: queryNumber(200) }),
    async handle({ db, companyId, id, input }) {
      const run = await findRun(db, companyId, id);
      const lines = await readEvents(db, run.id, Math.max(input.after, input.afterSeq), Math.max(1, input.limit));
      return lines.map((line) => paperclipRow(run, line));
    },
  }),
];
