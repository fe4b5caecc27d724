// A person's input. Each message is unread until the runner records that the agent has it.
import * as z from "zod";
import type { MessageView } from "../../protocol/people.ts";
import type { PrpEvent } from "../../protocol/prp/event.ts";
import { ownerOf } from "../rows.ts";
import { type Db, escapeId, type Row } from "../tables.ts";

function toView({ id, text_json, delivery, run_id, created_at }: Row<"messages">): MessageView {
  return { id, text: JSON.parse(text_json), delivery, runId: run_id, createdAt: created_at };
}

/** The caller holds the issue's row. */
export async function addMessage(tx: Db, issue: Row<"issues">, text: string): Promise<MessageView> {
  const earlier = await tx.selectFrom("messages").select("id").where("issue_id", "=", issue.id).execute();
  const row = {
    ...ownerOf(issue),
    id: crypto.randomUUID(),
    number: earlier.length + 1,
    text_json: JSON.stringify(text),
    delivery: "queued" as const,
    run_id: null,
  };
  await tx.insertInto("messages").values(row).execute();
  return toView(row);
}

/** Oldest first. */
export async function listMessages(db: Db, issueId: string, only?: "queued"): Promise<MessageView[]> {
  const all = db.selectFrom("messages").selectAll().where("issue_id", "=", issueId).orderBy("number");
  return (await (only ? all.where("delivery", "=", only) : all).execute()).map(toView);
}

const MAYBE_SEEN =
  "(An earlier run was cut short, and may have given you this message. If you have seen it, do not act on it twice.)";

/** The unread messages, for a new run. One that may have reached the agent with no receipt says so. */
export async function unreadForRun(db: Db, issueId: string): Promise<{ messageId: string; text: string }[]> {
  const unread = await listMessages(db, issueId, "queued");
  if (unread.length === 0) return [];
  const unsure = db.selectFrom("commands").select("run_id").where("state", "=", "indeterminate");
  const cutShort = await db
    .selectFrom("runs")
    .select("ended_at")
    .where("issue_id", "=", issueId)
    .where((run) => run.or([run("status", "in", ["failed", "cancelled"]), run("id", "in", unsure)]))
    .orderBy("number", "desc")
    .executeTakeFirst();
  return unread.map(({ id, text, createdAt }) => ({
    messageId: id,
    text: createdAt < (cutShort?.ended_at ?? "") ? `${MAYBE_SEEN}\n${text}` : text,
  }));
}

const delivered = z.object({
  messageIds: z.array(z.string()).min(1),
  how: z.enum(["steered", "answered", "prompted"]),
});

export async function markMessagesRead(tx: Db, run: Row<"runs">, { payload }: PrpEvent): Promise<void> {
  const { data } = delivered.safeParse(payload);
  if (!data) return;
  await tx
    .updateTable("messages")
    .set({ delivery: data.how, run_id: run.id })
    .where("issue_id", "=", run.issue_id)
    .where("id", "in", data.messageIds.map(escapeId))
    .where("delivery", "=", "queued")
    .execute();
}

/** Takes back a message that no run has been given. */
export async function withdrawMessage(db: Db, id: string): Promise<void> {
  await db.deleteFrom("messages").where("id", "=", id).where("delivery", "=", "queued").execute();
}
