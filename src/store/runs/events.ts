import { type SelectQueryBuilder, sql } from "kysely";
import type { ReplayEventsInput, ReplayPage } from "../../protocol/port.ts";
import { bindingMismatch } from "../../protocol/port-rules.ts";
import { lockBoundRun, type RunBinding } from "../rows.ts";
import type { Db, Tables } from "../tables.ts";
import { findSource } from "./runs.ts";

export const MAX_EVENT_PAGE = 1000;

/** A page ends with the event that takes it past this size. */
const MAX_PAGE_BYTES = 4 * 1024 * 1024;

export interface EventLine {
  seq: number;
  event_json: string;
}

type EventQuery = SelectQueryBuilder<Tables, "run_events", object>;

/** Sizes are read first, so that a page of huge events costs no more memory than any other. */
async function readPage(events: EventQuery, limit: number): Promise<EventLine[]> {
  const bytes = sql<number>`octet_length(event_json)`.as("bytes");
  const sizes = await events.select(bytes).limit(Math.min(limit, MAX_EVENT_PAGE)).execute();
  let length = 0;
  for (let total = 0; length < sizes.length && total <= MAX_PAGE_BYTES; length++) total += sizes[length]?.bytes ?? 0;
  return length === 0 ? [] : events.select(["seq", "event_json"]).limit(length).execute();
}

/** Whether more may follow a page that was read with this limit. A character has three bytes at most. */
export function mayGoOn(page: EventLine[], limit: number): boolean {
  return page.length >= limit || 3 * page.reduce((sum, line) => sum + line.event_json.length, 0) > MAX_PAGE_BYTES;
}

/** A page of a run's events after an exclusive cursor, still as the JSON that was stored. */
export function readEvents(db: Db, runId: string, afterSeq: number, limit: number): Promise<EventLine[]> {
  const events = db.selectFrom("run_events").where("run_id", "=", runId).where("seq", ">", afterSeq);
  return readPage(events.orderBy("seq"), limit);
}

/** The page that ends with `lastSeq`. */
export async function readEventsUpTo(db: Db, runId: string, lastSeq: number, limit: number): Promise<EventLine[]> {
  const events = db.selectFrom("run_events").where("run_id", "=", runId).where("seq", "<=", lastSeq);
  return (await readPage(events.orderBy("seq", "desc"), limit)).reverse();
}

/** One source's events in its own order, with its cursor, which shows a gap that `seq` would hide. */
export function replayEvents(db: Db, binding: RunBinding, input: ReplayEventsInput): Promise<ReplayPage> {
  return db.transaction().execute(async (tx) => {
    const run = await lockBoundRun(tx, binding);
    if (input.runId !== run.id) throw bindingMismatch();

    const source = await findSource(tx, run.id, input.sourceInstanceId);
    if (!source) throw bindingMismatch();
    const events = tx
      .selectFrom("run_events")
      .where("run_id", "=", run.id)
      .where("source_instance_id", "=", source.source_instance_id)
      .where("source_seq", ">", input.afterSourceSeq)
      .orderBy("source_seq");
    const rows = await readPage(events, input.limit);
    return { events: rows.map((row) => JSON.parse(row.event_json)), highestContiguousSourceSeq: source.contiguous_seq };
  });
}
