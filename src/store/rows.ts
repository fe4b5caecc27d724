import { sql } from "kysely";
import { BulldogError } from "../protocol/errors.ts";
import { type Db, now, type Row } from "./tables.ts";

/** Runs several reads against one state of the database. */
export function readTogether<T>(db: Db, read: (tx: Db) => Promise<T>): Promise<T> {
  return db.transaction().setIsolationLevel("repeatable read").execute(read);
}

// An update locks a row on both databases. Where a transaction needs both locks, it takes the run's first.

export function lockRun(tx: Db, runId: string): Promise<Row<"runs"> | undefined> {
  return tx
    .updateTable("runs")
    .set({ next_event_seq: sql`next_event_seq` })
    .where("id", "=", runId)
    .returningAll()
    .executeTakeFirst();
}

export function lockIssue(tx: Db, issueId: string): Promise<Row<"issues">> {
  return tx
    .updateTable("issues")
    .set({ updated_at: now() })
    .where("id", "=", issueId)
    .returningAll()
    .executeTakeFirstOrThrow();
}

/** The columns that tie a new row to the issue of an existing one. */
export function ownedBy(row: { company_id: string; issue_id: string }): {
  company_id: string;
  issue_id: string;
  created_at: string;
} {
  return { company_id: row.company_id, issue_id: row.issue_id, created_at: now() };
}

/** The same refusal whichever part of an identity is wrong, so that it reveals nothing. */
export function bindingMismatch(): BulldogError {
  return new BulldogError("native_binding_mismatch", "The identity given is not that of this run.");
}

/** A run as its caller may address it. `runnerId` is null for a caller inside the server. */
export interface RunBinding {
  runId: string;
  runnerId: string | null;
}

export async function lockBoundRun(tx: Db, { runId, runnerId }: RunBinding): Promise<Row<"runs">> {
  const run = await lockRun(tx, runId);
  if (!run || (runnerId !== null && run.runner_id !== runnerId)) throw bindingMismatch();
  return run;
}
