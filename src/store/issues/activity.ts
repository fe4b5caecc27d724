// The activity log: who did what to an issue, in order.
import { sql } from "kysely";
import type { ActivityEntry, Actor } from "../../protocol/decisions.ts";
import { type Owner, ownedBy } from "../rows.ts";
import type { Db } from "../tables.ts";

/** Takes the issue's lock. `detail` holds ids and codes, never an agent's or a person's text. */
export async function logActivity(
  tx: Db,
  owner: Owner,
  actor: Actor,
  action: string,
  detail: Record<string, unknown> = {},
): Promise<void> {
  const { activity_seq: seq } = await tx
    .updateTable("issues")
    .set({ activity_seq: sql`activity_seq + 1` })
    .where("id", "=", owner.issue_id)
    .returning("activity_seq")
    .executeTakeFirstOrThrow();
  await tx
    .insertInto("activity")
    .values({ ...ownedBy(owner), seq, actor, action, detail_json: JSON.stringify(detail) })
    .execute();
}

export async function readActivity(db: Db, issueId: string, after: number, limit: number): Promise<ActivityEntry[]> {
  const entries = db.selectFrom("activity").selectAll().where("issue_id", "=", issueId).where("seq", ">", after);
  return (await entries.orderBy("seq").limit(limit).execute()).map(
    ({ seq, actor, action, detail_json, created_at }) => ({
      seq,
      actor,
      action,
      detail: JSON.parse(detail_json),
      createdAt: created_at,
    }),
  );
}
