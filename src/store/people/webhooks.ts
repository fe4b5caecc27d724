// A company's webhook addresses, and the ledger of what each has yet to be sent.
import { sql } from "kysely";
import { BulldogError } from "../../protocol/errors.ts";
import type { DeliveryView, WebhookEvent, WebhookView } from "../../protocol/webhooks.ts";
import { type Db, escapeId, fromJson, now, type Row } from "../tables.ts";

export type Webhook = Row<"webhooks">;
export type Delivery = Row<"webhook_effects">;

const MAX_WEBHOOKS = 20;
const MAX_LISTED = 200;

export function toWebhookView({ id, url, events_json, state }: Webhook): WebhookView {
  const { origin, pathname } = new URL(url);
  return { id, url: origin + pathname, events: JSON.parse(events_json), state };
}

export function listWebhooks(db: Db, companyId: string): Promise<Webhook[]> {
  return db.selectFrom("webhooks").selectAll().where("company_id", "=", companyId).orderBy("created_at").execute();
}

export async function findWebhook(db: Db, companyId: string, id: string): Promise<Webhook> {
  const found = (await listWebhooks(db, companyId)).find((each) => each.id === id);
  if (found) return found;
  throw new BulldogError("not_found", `There is no webhook "${escapeId(id)}". List them with \`bulldog webhook ls\`.`);
}

export async function addWebhook(
  db: Db,
  company_id: string,
  given: { url: string; events: WebhookEvent[] },
  secret: string,
): Promise<Webhook> {
  if ((await listWebhooks(db, company_id)).length >= MAX_WEBHOOKS)
    throw new BulldogError(
      "too_large",
      `There are ${MAX_WEBHOOKS} webhooks already. Remove one with \`bulldog webhook rm\`.`,
    );
  const row: Webhook = {
    id: `wh_${crypto.randomUUID().slice(-12)}`,
    company_id,
    url: new URL(given.url).href,
    events_json: JSON.stringify(given.events),
    secret,
    state: "active",
    not_before: now(),
    created_at: now(),
  };
  await db.insertInto("webhooks").values(row).execute();
  return row;
}

export function removeWebhook(db: Db, id: string): Promise<void> {
  return db.transaction().execute(async (tx) => {
    await tx.deleteFrom("webhooks").where("id", "=", id).execute();
    await tx.deleteFrom("webhook_effects").where("webhook_id", "=", id).execute();
  });
}

/** Switches a webhook on, and makes all that it has not received due now. Returns how many that is. */
export function retryWebhook(db: Db, id: string): Promise<number> {
  return db.transaction().execute(async (tx) => {
    await tx.updateTable("webhooks").set({ state: "active", not_before: now() }).where("id", "=", id).execute();
    const again = tx.updateTable("webhook_effects").set({ state: "pending", attempts: 0, next_attempt_at: now() });
    return Number(
      (await again.where("webhook_id", "=", id).where("state", "<>", "delivered").executeTakeFirst()).numUpdatedRows,
    );
  });
}

/** Newest first. */
export async function listDeliveries(db: Db, companyId: string, onlyFailed: boolean): Promise<DeliveryView[]> {
  const all = db.selectFrom("webhook_effects").selectAll().where("company_id", "=", companyId);
  const chosen = onlyFailed ? all.where("error_json", "is not", null) : all;
  return (await chosen.orderBy("created_at", "desc").limit(MAX_LISTED).execute()).map((row) => {
    const { type, data } = JSON.parse(row.body_json);
    const { id, webhook_id: webhookId, state, attempts } = row;
    const nextAttemptAt = state === "pending" ? row.next_attempt_at : null;
    return { id, webhookId, issueKey: data.key, type, state, attempts, error: fromJson(row.error_json), nextAttemptAt };
  });
}

const pending = (db: Db) =>
  db
    .selectFrom("webhooks")
    .innerJoin("webhook_effects as effect", "effect.webhook_id", "webhooks.id")
    .where("effect.state", "=", sql.lit("pending"))
    .where("webhooks.state", "=", "active");

/** The webhooks that have something yet to be sent, and when the first of it is due. */
export function owedWebhooks(db: Db): Promise<(Webhook & { dueAt: string })[]> {
  const due = sql<string>`min(CASE WHEN next_attempt_at > not_before THEN next_attempt_at ELSE not_before END)`;
  return pending(db).selectAll("webhooks").select(due.as("dueAt")).groupBy("webhooks.id").execute();
}

/** Takes the oldest due delivery from every other server until `until`. If this one dies, it is due again then. */
export async function leaseDelivery(db: Db, webhookId: string, until: string): Promise<Delivery | undefined> {
  const due = pending(db)
    .where("webhooks.id", "=", webhookId)
    .where("next_attempt_at", "<=", now())
    .where("not_before", "<=", now());
  return db
    .updateTable("webhook_effects")
    .set({ attempts: sql`attempts + 1`, next_attempt_at: until })
    .where("id", "=", due.select("effect.id").orderBy("effect.created_at").limit(1))
    .where("next_attempt_at", "<=", now())
    .returningAll()
    .executeTakeFirst();
}

/** Records how an attempt ended, with what that means for its webhook. One that is gone fails all that it was owed. */
export function settleDelivery(
  db: Db,
  { id, webhook_id }: Delivery,
  outcome: Pick<Delivery, "state" | "next_attempt_at" | "error_json">,
  change?: Partial<Pick<Webhook, "state" | "not_before">>,
): Promise<void> {
  return db.transaction().execute(async (tx) => {
    if (change) await tx.updateTable("webhooks").set(change).where("id", "=", webhook_id).execute();
    const owed = tx
      .updateTable("webhook_effects")
      .set(outcome)
      .where("webhook_id", "=", webhook_id)
      .where("state", "=", "pending");
    await (change?.state === "gone" ? owed : owed.where("id", "=", id)).execute();
  });
}

export async function deleteDeliveries(db: Db, companyId: string, before: string): Promise<void> {
  const old = db.deleteFrom("webhook_effects").where("company_id", "=", companyId).where("created_at", "<=", before);
  await old.where("state", "<>", "pending").execute();
}
