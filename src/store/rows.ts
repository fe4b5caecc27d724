import { sql } from "kysely";
import { BulldogError } from "../protocol/errors.ts";
import type { IssueSpec } from "../protocol/issue.ts";
import { bindingMismatch } from "../protocol/port-rules.ts";
import type { Owned } from "./schema/issues.ts";
import { type Db, escapeId, now, type Row } from "./tables.ts";

/** Runs several reads against one state of the database. */
export function readTogether<T>(db: Db, read: (tx: Db) => Promise<T>): Promise<T> {
  return db.isTransaction ? read(db) : db.transaction().setIsolationLevel("repeatable read").execute(read);
}

/** Either half says it all. With both, SQLite has an index whether or not a query also names the company. */
export const IS_RUNNING = sql<boolean>`runs.status = 'running' AND runs.ended_at IS NULL`;

/** For a join, which SQLite would otherwise start from the other table and so read all its history. */
export const runningIds = (db: Db) => db.selectFrom("runs").select("runs.id").where(IS_RUNNING);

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

/** For work that spans issues, and so shares no issue's lock. */
export async function lockCompany(tx: Db, companyId: string): Promise<void> {
  await tx.updateTable("companies").set({ created_at: sql`created_at` }).where("id", "=", companyId).execute();
}

export const ENDED = ["done", "cancelled"] as const;

/** Any row that belongs to an issue. */
export type Owner = Omit<Owned, "created_at">;

/** The columns that tie a new row to the issue of an existing one. */
export function ownedBy(row: Owner): Owned {
  return { company_id: row.company_id, issue_id: row.issue_id, created_at: now() };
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

export const ownerOf = ({ company_id, id }: Row<"issues">): Owned => ownedBy({ company_id, issue_id: id });

/** Joins the caller's transaction, if `db` is one. */
export function inTransaction<T>(db: Db, work: (tx: Db) => Promise<T>): Promise<T> {
  return db.isTransaction ? work(db) : db.transaction().execute(work);
}

export async function latestRunId(db: Db, issueId: string): Promise<string | undefined> {
  const runs = db.selectFrom("runs").select("id").where("issue_id", "=", issueId);
  return (await runs.orderBy("number", "desc").limit(1).executeTakeFirst())?.id;
}

export async function loadIssue(db: Db, id: string): Promise<Row<"issues"> & { spec: IssueSpec }> {
  const issue = await db.selectFrom("issues").selectAll().where("id", "=", id).executeTakeFirstOrThrow();
  return { ...issue, spec: JSON.parse(issue.spec_json) };
}

export async function hasIssue(db: Db, companyId: string, id: string): Promise<boolean> {
  const issues = db.selectFrom("issues").select("id").where("company_id", "=", companyId);
  return Boolean(await issues.where("id", "=", id).executeTakeFirst());
}

/** Finds an issue by its id, its key or its branch. Another company's issue is not found. */
export async function findIssue(db: Db, companyId: string, name: string): Promise<Row<"issues">> {
  const wanted = escapeId(name.toLowerCase().replace(/^bulldog\//, ""));
  const issue = await db
    .selectFrom("issues")
    .selectAll()
    .where("company_id", "=", companyId)
    .where(wanted.includes("-") ? "id" : "key", "=", wanted)
    .executeTakeFirst();
  if (!issue) throw new BulldogError("not_found", `There is no issue "${name}". List them with \`bulldog ls\`.`);
  return issue;
}
