import * as z from "zod";

export const webhookEvent = z.enum(["issue.needs_person", "issue.done", "issue.failed", "issue.cancelled"]);
export type WebhookEvent = z.infer<typeof webhookEvent>;

export const newWebhook = z.strictObject({
  url: z.url({ protocol: /^https?$/, error: "Expected an address that starts with https:// or http://" }).max(2000),
  events: z.array(webhookEvent).min(1).default(webhookEvent.options),
});
export type NewWebhook = z.input<typeof newWebhook>;

export interface WebhookView {
  id: string;
  /** Without its login and query, which may be secret. */
  url: string;
  events: WebhookEvent[];
  /** `gone` once the receiver has answered 410. */
  state: "active" | "gone";
}

export interface DeliveryView {
  /** The `webhook-id` header of every attempt. */
  id: string;
  webhookId: string;
  issueKey: string;
  type: WebhookEvent;
  state: "pending" | "delivered" | "failed";
  attempts: number;
  error: string | null;
  nextAttemptAt: string | null;
}
