import * as z from "zod";
import { newWebhook } from "../../protocol/webhooks.ts";
import {
  addWebhook,
  findWebhook,
  listDeliveries,
  listWebhooks,
  removeWebhook,
  retryWebhook,
  toWebhookView,
} from "../../store/people/webhooks.ts";
import { now } from "../../store/tables.ts";
import { callWebhook, newSigningSecret } from "../people/webhooks.ts";
import { type Route, route } from "./route.ts";

export const webhookRoutes: Route[] = [
  route({
    method: "get",
    path: "/webhooks",
    summary: "List webhooks",
    needs: "operator",
    handle: async ({ db, companyId }) => (await listWebhooks(db, companyId)).map(toWebhookView),
  }),
  route({
    method: "post",
    path: "/webhooks",
    summary: "Add a webhook. Only this answer holds its signing secret",
    input: newWebhook,
    async handle({ db, companyId, input, http }) {
      const webhook = await addWebhook(db, companyId, input, newSigningSecret());
      return http.json({ ...toWebhookView(webhook), secret: webhook.secret }, 201);
    },
  }),
  route({
    method: "post",
    path: "/webhooks/:id/test",
    summary: "Send a `webhook.test` event once, and say how that went",
    async handle(call) {
      const webhook = await findWebhook(call.db, call.companyId, call.id);
      const body_json = JSON.stringify({ type: "webhook.test", timestamp: now(), data: { webhookId: webhook.id } });
      return { error: (await callWebhook(call, webhook, { id: `msg_${crypto.randomUUID()}`, body_json })).error };
    },
  }),
  route({
    method: "post",
    path: "/webhooks/:id/retry",
    summary: "Switch a webhook on again, and send it all that it has missed",
    handle: async ({ db, companyId, id }) => ({
      queued: await retryWebhook(db, (await findWebhook(db, companyId, id)).id),
    }),
  }),
  route({
    method: "post",
    path: "/webhooks/:id/remove",
    summary: "Remove a webhook and its deliveries",
    async handle({ db, companyId, id }) {
      const webhook = await findWebhook(db, companyId, id);
      await removeWebhook(db, id);
      return toWebhookView(webhook);
    },
  }),
  route({
    method: "get",
    path: "/webhook-deliveries",
    summary: "The latest 200 deliveries, or with `failed` those whose last attempt failed",
    needs: "operator",
    input: z.object({ failed: z.stringbool().default(false) }),
    handle: ({ db, companyId, input }) => listDeliveries(db, companyId, input.failed),
  }),
];
