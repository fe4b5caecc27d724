// The two stored kinds of live path: a wake, which starts a run, and a wait, which names who must act.

import { sql } from "kysely";
import type { WaitKind, Wake } from "../../protocol/authority.ts";
import { notifyWait } from "../people/notices.ts";
import type { Owned } from "../schema/issues.ts";
import type { Db, Row } from "../tables.ts";

const MAX_DELAY_MS = 7 * 24 * 3_600_000;

/** `code` is that of the failure behind the wait, if there is one. */
export async function openWait(
  tx: Db,
  owned: Owned,
  kind: WaitKind,
  { owner, reason, code }: { owner: string; reason: string; code?: string },
): Promise<string> {
  const id = crypto.randomUUID();
  await tx
    .insertInto("waits")
    .values({ ...owned, id, kind, owner, reason_json: JSON.stringify(reason), state: "open" })
    .execute();
  await notifyWait(tx, { ...owned, id, kind, owner }, code);
  return id;
}

export function awaitDependencies(tx: Db, owned: Owned): Promise<string> {
  return openWait(tx, owned, "dependency", { owner: "bulldog", reason: "Other issues must end first." });
}

export function openWaits(db: Db, issueId: string): Promise<Row<"waits">[]> {
  const waits = db.selectFrom("waits").selectAll().where("issue_id", "=", issueId);
  return waits.where("state", "=", sql.lit("open")).execute();
}

export function queuedWake(db: Db, issueId: string): Promise<Row<"wakes"> | undefined> {
  const wakes = db.selectFrom("wakes").selectAll().where("issue_id", "=", issueId);
  return wakes.where("state", "=", sql.lit("queued")).executeTakeFirst();
}

/** Ends whatever the issue was waiting for, to make way for its next path. */
export async function closePaths(tx: Db, issueId: string): Promise<void> {
  const waits = tx.updateTable("waits").set({ state: "closed" }).where("issue_id", "=", issueId);
  await waits.where("state", "=", sql.lit("open")).execute();
  const wakes = tx.updateTable("wakes").set({ state: "cancelled" }).where("issue_id", "=", issueId);
  await wakes.where("state", "=", sql.lit("queued")).execute();
}

export async function queueWake(tx: Db, owned: Owned, wake: Wake): Promise<string> {
  const { message, delayMs = 0, notBefore, tells = [] } = wake;
  const id = crypto.randomUUID();
  const nowMs = Date.parse(owned.created_at);
  const dueMs = Math.max(nowMs + delayMs, Date.parse(notBefore ?? "") || 0);
  const not_before = new Date(Math.min(dueMs, nowMs + MAX_DELAY_MS)).toISOString();
  await tx
    .insertInto("wakes")
    .values({ ...owned, id, kind: wake.wake, message_json: JSON.stringify(message), not_before, state: "queued" })
    .execute();
  if (tells.length === 0) return id;
  await tx.updateTable("interactions").set({ read_by: id }).where("id", "in", tells).execute();
  const dependencies = tx.updateTable("dependencies").set({ read_by: id }).where("issue_id", "=", owned.issue_id);
  await dependencies.where("blocker_id", "in", tells).execute();
  return id;
}

/** Puts an answer before a queued wake's message. The wake is replaced, as a dispatcher may have read it already. */
export async function addToWake(tx: Db, queued: Row<"wakes">, interactionId: string, text: string): Promise<void> {
  const id = crypto.randomUUID();
  const message_json = JSON.stringify([text, JSON.parse(queued.message_json)].filter(Boolean).join("\n\n"));
  await tx.updateTable("wakes").set({ state: "cancelled" }).where("id", "=", queued.id).execute();
  await tx
    .insertInto("wakes")
    .values({ ...queued, id, message_json })
    .execute();
  for (const table of ["interactions", "dependencies"] as const) {
    const news = tx.updateTable(table).set({ read_by: id }).where("issue_id", "=", queued.issue_id);
    await news.where("read_by", "=", queued.id).execute();
  }
  await markAnswerRead(tx, interactionId, id);
}

/** Notes what carries an answer to the agent: a wake, by its id, or the inbox. */
export async function markAnswerRead(tx: Db, interactionId: string, carrier: string): Promise<void> {
  await tx.updateTable("interactions").set({ read_by: carrier }).where("id", "=", interactionId).execute();
}
