// What an agent leaves on an issue besides code: comments, documents and deliverables. Writers hold the issue's row.
import { BulldogError } from "../../protocol/errors.ts";
import type { CommentView, DeliverableView, DocumentView, Notes, RevisionView } from "../../protocol/people.ts";
import type { ToolInput } from "../../protocol/tools.ts";
import { listMessages } from "../people/inbox.ts";
import { ownedBy } from "../rows.ts";
import { type Db, escapeId, type Row } from "../tables.ts";

const MAX_COMMENTS = 200;

export async function addComment(tx: Db, run: Row<"runs">, body: string, approvalId?: string): Promise<string> {
  const earlier = await tx.selectFrom("comments").select("id").where("issue_id", "=", run.issue_id).execute();
  const id = crypto.randomUUID();
  const comment = { id, number: earlier.length + 1, run_id: run.id, approval_id: approvalId };
  await tx
    .insertInto("comments")
    .values({ ...ownedBy(run), ...comment, body_json: JSON.stringify(body) })
    .execute();
  return id;
}

/** The latest comments on an issue or an approval, oldest first. */
export async function listComments(
  db: Db,
  on: "issue_id" | "approval_id",
  id: string,
  limit: number = MAX_COMMENTS,
): Promise<CommentView[]> {
  const rows = await db
    .selectFrom("comments")
    .selectAll()
    .where(on, "=", id)
    .orderBy("number", "desc")
    .limit(limit)
    .execute();
  return rows
    .reverse()
    .map((row) => ({ id: row.id, body: JSON.parse(row.body_json), runId: row.run_id, createdAt: row.created_at }));
}

/** Newest first. */
export async function listRevisions(db: Db, issueId: string, key?: string): Promise<RevisionView[]> {
  const all = db
    .selectFrom("document_revisions")
    .select(["id", "key", "revision", "heading_json", "created_at"])
    .where("issue_id", "=", issueId)
    .orderBy("key")
    .orderBy("revision", "desc");
  return (await (key === undefined ? all : all.where("key", "=", escapeId(key))).execute()).map((row) => ({
    revisionId: row.id,
    key: row.key,
    revision: row.revision,
    ...JSON.parse(row.heading_json),
    createdAt: row.created_at,
  }));
}

/** The latest revision of each document. */
export async function listDocuments(db: Db, issueId: string): Promise<RevisionView[]> {
  return (await listRevisions(db, issueId)).filter(({ key }, at, all) => all[at - 1]?.key !== key);
}

export async function readDocument(db: Db, issueId: string, key: string, revisionId?: string): Promise<DocumentView> {
  const found = (await listRevisions(db, issueId, key)).find((each) => !revisionId || each.revisionId === revisionId);
  if (!found)
    throw new BulldogError("not_found", `There is no such ${revisionId ? "revision of" : "document:"} "${key}".`);
  const body = db.selectFrom("document_revisions").select("body_json").where("id", "=", found.revisionId);
  return { ...found, body: JSON.parse((await body.executeTakeFirstOrThrow()).body_json) };
}

export async function writeDocument(
  tx: Db,
  run: Row<"runs">,
  { key, title, body, baseRevisionId, changeSummary }: ToolInput<"write_document">,
): Promise<Pick<RevisionView, "key" | "revision" | "revisionId">> {
  const [latest] = await listRevisions(tx, run.issue_id, key);
  if ((baseRevisionId ?? undefined) !== latest?.revisionId) {
    const advice = latest
      ? `The latest revision of "${key}" is ${latest.revisionId}. Read it, and give that as baseRevisionId.`
      : `"${key}" is new, so it takes no baseRevisionId.`;
    throw new BulldogError("revision_conflict", advice);
  }
  const [id, revision] = [crypto.randomUUID(), (latest?.revision ?? 0) + 1];
  const heading_json = JSON.stringify({ title, changeSummary: changeSummary ?? null });
  await tx
    .insertInto("document_revisions")
    .values({ ...ownedBy(run), id, key, revision, heading_json, body_json: JSON.stringify(body) })
    .execute();
  return { key, revision, revisionId: id };
}

export async function addDeliverable(tx: Db, run: Row<"runs">, file: DeliverableView, base64: string): Promise<void> {
  await tx
    .insertInto("deliverables")
    .values({ ...ownedBy(run), id: file.id, heading_json: JSON.stringify(file), content_base64: base64 })
    .execute();
}

export async function listDeliverables(db: Db, issueId: string): Promise<DeliverableView[]> {
  const rows = db.selectFrom("deliverables").select("heading_json").where("issue_id", "=", issueId);
  return (await rows.orderBy("created_at").execute()).map((row) => JSON.parse(row.heading_json));
}

/** A deliverable's content, in base64. */
export async function readDeliverable(db: Db, issueId: string, id: string): Promise<string> {
  const row = await db
    .selectFrom("deliverables")
    .select("content_base64")
    .where("issue_id", "=", issueId)
    .where("id", "=", escapeId(id))
    .executeTakeFirst();
  if (!row) throw new BulldogError("not_found", `There is no deliverable "${id}".`);
  return row.content_base64;
}

export async function loadNotes(db: Db, issueId: string): Promise<Notes> {
  return {
    comments: await listComments(db, "issue_id", issueId),
    messages: await listMessages(db, issueId),
    documents: await listDocuments(db, issueId),
    deliverables: await listDeliverables(db, issueId),
  };
}
