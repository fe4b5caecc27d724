import type { Effect, WaitKind } from "../protocol/authority.ts";
import type { Db } from "./tables.ts";

type Owned = { company_id: string; issue_id: string; created_at: string };

async function openWait(
  tx: Db,
  owned: Owned,
  kind: WaitKind,
  { owner, reason }: { owner: string; reason: string },
): Promise<string> {
  const id = crypto.randomUUID();
  await tx
    .insertInto("waits")
    .values({ ...owned, id, kind, owner, reason_json: JSON.stringify(reason), state: "open" })
    .execute();
  return id;
}

/** Writes an effect's own row inside the decision's transaction, and returns the id of what it acts on. */
export async function applyEffect(tx: Db, owned: Owned, effect: Effect): Promise<string> {
  switch (effect.kind) {
    case "enqueue_continuation":
    case "schedule_retry": {
      const id = crypto.randomUUID();
      const not_before = new Date(Date.parse(owned.created_at) + effect.delayMs).toISOString();
      await tx
        .insertInto("wakes")
        .values({
          ...owned,
          id,
          kind: effect.wake,
          message_json: JSON.stringify(effect.message),
          not_before,
          state: "queued",
        })
        .execute();
      return id;
    }
    case "bind_reviewer":
      return openWait(tx, owned, "review", effect);
    case "bind_blocker":
      return openWait(tx, owned, "blocker", effect);
    case "record_finalization_error":
      return openWait(tx, owned, "recovery", effect);
    case "cancel_continuations":
      await tx
        .updateTable("wakes")
        .set({ state: "cancelled" })
        .where("issue_id", "=", owned.issue_id)
        .where("state", "=", "queued")
        .execute();
      return owned.issue_id;
    // The committer frees the checkout with every decision on a run, and the issue's stream tells its owner.
    case "release_checkout":
    case "release_run_resources":
    case "notify_owner":
      return owned.issue_id;
  }
}
