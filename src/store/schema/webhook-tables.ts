import type { DeliveryView, WebhookView } from "../../protocol/webhooks.ts";
import type { Owned } from "./authority-tables.ts";

export interface WebhookTables {
  webhooks: Omit<Owned, "issue_id"> & {
    id: string;
    url: string;
    events_json: string;
    secret: string;
    state: WebhookView["state"];
    /** The receiver asked for a pause until then. */
    not_before: string;
  };
  /** The part of the effect ledger that leaves the server: a row for each notice and address. */
  webhook_effects: Owned & {
    id: string;
    webhook_id: string;
    idempotency_key: string;
    body_json: string;
    state: DeliveryView["state"];
    attempts: number;
    next_attempt_at: string;
    error_json: string | null;
  };
}
