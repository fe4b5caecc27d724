import type { ReplayEventsInput, ReplayPage } from "../protocol/port.ts";
import { bindingMismatch, lockBoundRun, type RunBinding } from "./rows.ts";
import { type Db, escapeId } from "./tables.ts";

export const MAX_EVENT_PAGE = 1000;

export interface EventLine {
  seq: number;
  event_json: string;
}

/** A page of a run's events after an exclusive cursor, still as the JSON that was stored. */
export function readEvents(db: Db, runId: string, afterSeq: number, limit: number): Promise<EventLine[]> {
  return db
    .selectFrom("run_events")
    .select(["seq", "event_json"])
    .where("run_id", "=", runId)
    .where("seq", ">", afterSeq)
    .orderBy("seq")
    .limit(Math.min(limit, MAX_EVENT_PAGE))
    .execute();
}

/** One source's events in its own order, with its cursor, which shows a gap that `seq` would hide. */
export function replayEvents(db: Db, binding: RunBinding, input: ReplayEventsInput): Promise<ReplayPage> {
  return db.transaction().execute(async (tx) => {
    const run = await lockBoundRun(tx, binding);
    if (input.runId !== run.id) throw bindingMismatch();
    const sourceId = escapeId(input.sourceInstanceId);
    const source = await tx
      .selectFrom("event_sources")
      .select("contiguous_seq")
      .where("run_id", "=", run.id)
      .where("source_instance_id", "=", sourceId)
      .executeTakeFirst();
    if (!source) throw bindingMismatch();
    const rows = await tx
      .selectFrom("run_events")
      .select("event_json")
      .where("run_id", "=", run.id)
      .where("source_instance_id", "=", sourceId)
      .where("source_seq", ">", input.afterSourceSeq)
      .orderBy("source_seq")
      .limit(Math.min(input.limit, MAX_EVENT_PAGE))
      .execute();
    return { events: rows.map((row) => JSON.parse(row.event_json)), highestContiguousSourceSeq: source.contiguous_seq };
  });
}
