// The event allocator: the only writer of events. It gives each a place in its run's gap-free sequence.
import { canonicalJson } from "../../protocol/canonical.ts";
import { type EventDraft, stampEvent } from "../../protocol/draft.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { AppendReceipt } from "../../protocol/port.ts";
import {
  bindingMismatch,
  CONTROL_PLANE_SOURCE,
  contiguousAfter,
  freshRecords,
  requireBound,
  runClosed,
} from "../../protocol/port-rules.ts";
import type { PrpEvent } from "../../protocol/prp/event.ts";
import { lockBoundRun, type RunBinding } from "../rows.ts";
import { type Db, escapeId, now, type Row } from "../tables.ts";
import { projectEvents } from "./projection.ts";
import { addSource, findSource, identityOf } from "./runs.ts";

const ROWS_PER_INSERT = 500;

type EventRow = Row<"run_events">;

/** Events of one source, with the run that the caller is bound to. */
export interface Batch extends RunBinding {
  events: PrpEvent[];
}

export interface Appended extends AppendReceipt {
  issueId: string;
}

function chunks<T>(items: T[]): T[][] {
  return Array.from({ length: Math.ceil(items.length / ROWS_PER_INSERT) }, (_, at) =>
    items.slice(at * ROWS_PER_INSERT, (at + 1) * ROWS_PER_INSERT),
  );
}

/** The stored events that could be these again. Both reads are index ranges, which are empty in the usual case. */
async function storedTwins(tx: Db, rows: EventRow[]): Promise<EventRow[]> {
  const { run_id, source_instance_id } = rows[0] as EventRow;
  const stored = tx.selectFrom("run_events").selectAll().where("run_id", "=", run_id);
  const twins: EventRow[] = [];
  for (const chunk of chunks(rows)) {
    const [ids, numbers] = [chunk.map((row) => row.source_event_id), chunk.map((row) => row.source_seq)];
    twins.push(...(await stored.where("source_event_id", "in", ids).execute()));
    const sameSource = stored.where("source_instance_id", "=", source_instance_id);
    twins.push(
      ...(await sameSource
        .where("source_seq", ">=", Math.min(...numbers))
        .where("source_seq", "<=", Math.max(...numbers))
        .execute()),
    );
  }
  return twins;
}

/** Moves the source's cursor over the new events, and over any stored earlier beyond a gap that they fill. */
async function advanceCursor(tx: Db, source: Row<"event_sources">, fresh: EventRow[]): Promise<number> {
  const { run_id, source_instance_id } = source;
  let cursor = contiguousAfter(source.contiguous_seq, fresh);
  if (cursor === source.contiguous_seq) return cursor;
  const beyond = tx
    .selectFrom("run_events")
    .select("source_seq")
    .where("run_id", "=", run_id)
    .where("source_instance_id", "=", source_instance_id);
  cursor = contiguousAfter(cursor, await beyond.where("source_seq", ">", cursor).execute());
  await tx
    .updateTable("event_sources")
    .set({ contiguous_seq: cursor })
    .where("run_id", "=", run_id)
    .where("source_instance_id", "=", source_instance_id)
    .execute();
  return cursor;
}

/** Every refusal comes before the first write, so a refused batch leaves its transaction usable. */
async function allocate(
  tx: Db,
  run: Row<"runs">,
  source: Row<"event_sources">,
  events: PrpEvent[],
): Promise<AppendReceipt> {
  const { source_instance_id } = source;
  const rows = events.map((event) => ({
    run_id: run.id,
    seq: 0,
    source_instance_id,
    source_seq: event.sourceSeq,
    source_event_id: escapeId(event.sourceEventId),
    event_json: canonicalJson(event),
  }));
  const fresh = freshRecords(rows, await storedTwins(tx, rows));
  if (fresh.length === 0) return { disposition: "duplicate", highestContiguousSourceSeq: source.contiguous_seq };
  if (source_instance_id !== CONTROL_PLANE_SOURCE) await requireOpen(tx, run.id);

  for (const [at, row] of fresh.entries()) row.seq = run.next_event_seq + at;
  for (const chunk of chunks(fresh)) await tx.insertInto("run_events").values(chunk).execute();
  await tx
    .updateTable("runs")
    .set({ next_event_seq: run.next_event_seq + fresh.length })
    .where("id", "=", run.id)
    .execute();
  await projectEvents(
    tx,
    run,
    events.filter((_, at) => rows[at]?.seq),
  );
  return { disposition: "committed", highestContiguousSourceSeq: await advanceCursor(tx, source, fresh) };
}

async function requireOpen(tx: Db, runId: string): Promise<void> {
  const completion = await tx
    .selectFrom("native_run_finalizations")
    .select("run_id")
    .where("run_id", "=", runId)
    .executeTakeFirst();
  if (completion) throw runClosed();
}

async function appendBatch(tx: Db, batch: Batch): Promise<Appended> {
  const run = await lockBoundRun(tx, batch);
  requireBound(identityOf(run), batch.events);
  const source = batch.events[0] && (await findSource(tx, run.id, batch.events[0].sourceInstanceId));
  if (!source) throw bindingMismatch();
  return { issueId: run.issue_id, ...(await allocate(tx, run, source, batch.events)) };
}

/** Commits several batches at once. Each is stored whole, or refused whole with the error in its place. */
export function appendEvents(db: Db, batches: Batch[]): Promise<(Appended | BulldogError)[]> {
  return db.transaction().execute(async (tx) => {
    const outcomes: (Appended | BulldogError)[] = [];
    for (const batch of batches) {
      const outcome = await appendBatch(tx, batch).catch((error) =>
        error instanceof BulldogError ? error : Promise.reject(error),
      );
      outcomes.push(outcome);
    }
    return outcomes;
  });
}

/** Adds the server's own events to a run, inside the caller's transaction. */
export async function appendControlEvents(tx: Db, runId: string, drafts: EventDraft[]): Promise<void> {
  const run = await lockBoundRun(tx, { runId, runnerId: null });
  await addSource(tx, runId, CONTROL_PLANE_SOURCE);
  const source = (await findSource(tx, runId, CONTROL_PLANE_SOURCE)) as Row<"event_sources">;
  const origin = {
    runId,
    sessionId: run.session_id,
    sourceInstanceId: CONTROL_PLANE_SOURCE,
    sourceKind: "control_plane" as const,
  };
  await allocate(
    tx,
    run,
    source,
    drafts.map((draft, at) => stampEvent(origin, source.contiguous_seq + at + 1, draft, now())),
  );
}
