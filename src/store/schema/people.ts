import type { InteractionPolicy, InteractionState } from "../../protocol/attention.ts";
import type { MessageView } from "../../protocol/people.ts";
import type { DeliveryView, WebhookView } from "../../protocol/webhooks.ts";
import type { Owned } from "./issues.ts";

export interface PeopleTables {
  interactions: Owned & {
    id: string;
    run_id: string | null;
    revision: number;
    kind: string;
    policy: InteractionPolicy;
    gate: string | null;
    question_json: string;
    state: InteractionState;
    answer_json: string | null;
    expires_at: string | null;
    /** The wake whose message holds the answer. Any other text means that the agent has it already. */
    read_by: string | null;
  };
  /** A person's input, with how and in which run the agent got it. */
  messages: Owned & {
    id: string;
    number: number;
    text_json: string;
    delivery: MessageView["delivery"];
    run_id: string | null;
  };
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
