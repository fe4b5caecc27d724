// Questions to a person, approvals among them. Each is stored before it is shown, and ends once.

import { sql } from "kysely";
import type { Answer, InteractionState, InteractionView, NewInteraction } from "../../protocol/attention.ts";
import { BOARD } from "../../protocol/contract.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { closeRequests } from "../decisions/attention.ts";
import { logActivity } from "../issues/activity.ts";
import { latestContract } from "../issues/contracts.ts";
import type { Owned } from "../schema/issues.ts";
import { type Db, escapeId, fromJson, now, type Row } from "../tables.ts";
import { notifyQuestion } from "./notices.ts";

export type Interaction = Row<"interactions">;

export function toInteractionView(row: Interaction): InteractionView {
  return {
    owner: BOARD,
    ...(JSON.parse(row.question_json) as NewInteraction),
    id: row.id,
    issueId: row.issue_id,
    runId: row.run_id,
    policy: row.policy,
    state: row.state,
    answer: fromJson(row.answer_json),
    createdAt: row.created_at,
  };
}

/** Unless its `policy` is `none`, a pending interaction keeps its issue from being done. */
export async function openInteraction(
  tx: Db,
  owned: Owned,
  { runId, ...question }: NewInteraction & { runId: string | null },
): Promise<string> {
  const id = crypto.randomUUID();
  const { kind, policy = "wake_assignee", gate, expiresAt } = question;
  const row = await tx
    .insertInto("interactions")
    .values({
      ...owned,
      id,
      run_id: runId,
      revision: (await latestContract(tx, owned.issue_id))?.revision ?? 1,
      kind,
      policy,
      gate,
      question_json: JSON.stringify(question),
      state: "pending",
      expires_at: expiresAt && new Date(expiresAt).toISOString(),
    })
    .returningAll()
    .executeTakeFirstOrThrow();
  await notifyQuestion(tx, owned, toInteractionView(row));
  await logActivity(tx, owned, "bulldog", "interaction.opened", { interactionId: id, kind });
  return id;
}

/** Oldest first. */
export function listInteractions(db: Db, issueId: string): Promise<Interaction[]> {
  const rows = db.selectFrom("interactions").selectAll().where("issue_id", "=", issueId);
  return rows.orderBy("created_at").orderBy("id").execute();
}

/** Newest first. */
export function listApprovals(db: Db, companyId: string, limit: number): Promise<Interaction[]> {
  const rows = db.selectFrom("interactions").selectAll().where("company_id", "=", companyId);
  return rows.where("kind", "=", "approval").orderBy("created_at", "desc").limit(limit).execute();
}

export async function findInteraction(db: Db, companyId: string, id: string): Promise<Interaction> {
  const rows = db.selectFrom("interactions").selectAll().where("company_id", "=", companyId);
  const row = await rows.where("id", "=", escapeId(id)).executeTakeFirst();
  if (!row) throw new BulldogError("not_found", `There is no question or approval "${id}".`);
  return row;
}

/** Ends a pending interaction, and with it the attention request that it stood for. The caller holds the issue. */
export async function closeInteraction(
  tx: Db,
  row: Interaction,
  state: Exclude<InteractionState, "pending">,
  answer?: Answer,
): Promise<void> {
  const answer_json = answer && JSON.stringify(answer);
  await tx.updateTable("interactions").set({ state, answer_json }).where("id", "=", row.id).execute();
  const ended = state === "expired" ? state : state === "withdrawn" ? "superseded" : "resolved";
  const said = answer && (answer.text ?? JSON.stringify(answer.response ?? answer.outcome));
  await closeRequests(tx, row.issue_id, ({ waits_on }) => waits_on === row.id, ended, said);
  await logActivity(tx, row, answer ? "board" : "bulldog", `interaction.${state}`, {
    interactionId: row.id,
    by: answer?.by,
  });
}

/** Returns how many there were. */
export async function withdrawInteractions(
  tx: Db,
  issueId: string,
  which: (row: Interaction) => boolean,
): Promise<number> {
  const rows = (await listInteractions(tx, issueId)).filter((row) => row.state === "pending" && which(row));
  for (const row of rows) await closeInteraction(tx, row, "withdrawn");
  return rows.length;
}

export function lapsedInteractions(db: Db): Promise<Interaction[]> {
  const pending = db.selectFrom("interactions").selectAll().where("state", "=", sql.lit("pending"));
  return pending.where("expires_at", "<=", now()).execute();
}

/** True if its issue waits for it. */
export const isAwaited = ({ policy, gate }: Interaction): boolean => policy !== "none" || gate !== null;
