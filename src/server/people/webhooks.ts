// Sends webhooks as the Standard Webhooks specification describes.
import { createHmac, randomBytes } from "node:crypto";
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { VERSION } from "../../host/install.ts";
import { log } from "../../host/log.ts";
import { toFailure } from "../../protocol/errors.ts";
import { ensureDefaultCompany } from "../../store/company/companies.ts";
import { type Delivery, leaseDelivery, settleDelivery, type Webhook } from "../../store/people/webhooks.ts";
import { fromNow } from "../../store/tables.ts";
import type { Context } from "../context.ts";

const SECRET_PREFIX = "whsec_";
const TIMEOUT_MS = 15_000;
const LEASE_MS = 2 * TIMEOUT_MS;
const HOUR_MS = 3_600_000;
const BACKOFF_MS = [5000, 60_000, 300_000, ...[0.5, 2, 5, 10, 14, 20].map((hours) => hours * HOUR_MS)];
const MAX_RETRY_AFTER_MS = 24 * HOUR_MS;
/** The receiver is under load, so all that is meant for it waits. */
const THROTTLING = [429, 502, 504];
const NOT_PUBLIC = "This server calls only public addresses for your company. Add a webhook with a public one.";

export interface Attempt {
  /** Null if the receiver took it. */
  error: string | null;
  status?: number;
  retryAfterMs?: number;
}

export const newSigningSecret = (): string => SECRET_PREFIX + randomBytes(32).toString("base64");

function parseRetryAfter(header = ""): number {
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 ? Math.min(ms, MAX_RETRY_AFTER_MS) : 0;
}

/** One attempt. It follows no redirect and reads no body. */
export async function callWebhook(
  { db, isTeam }: Context,
  { url, secret, company_id }: Webhook,
  { id, body_json }: Pick<Delivery, "id" | "body_json">,
): Promise<Attempt> {
  // The agent judges the address that it connects to, so a name cannot lead elsewhere later.
  const isGuarded = isTeam && company_id !== (await ensureDefaultCompany(db));
  const agent = isGuarded && (await import("request-filtering-agent")).useAgent(url);
  const { request } = await (url.startsWith("https:") ? import("node:https") : import("node:http"));
  const timestamp = Math.floor(Date.now() / 1000);
  const hmac = createHmac("sha256", Buffer.from(secret.slice(SECRET_PREFIX.length), "base64"));
  const headers = {
    "content-type": "application/json",
    "user-agent": `Bulldog/${VERSION}`,
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${hmac.update(`${id}.${timestamp}.${body_json}`).digest("base64")}`,
  };
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    const outgoing = request(url, { method: "POST", headers, agent, signal }).on("error", () => {});
    const [response] = (await once(outgoing.end(body_json), "response", { signal })) as [IncomingMessage];
    response.destroy();
    const { statusCode: status = 0 } = response;
    const error = status >= 200 && status < 300 ? null : `The receiver answered ${status}.`;
    return { error, status, retryAfterMs: parseRetryAfter(response.headers["retry-after"]) };
  } catch (error) {
    // A name with several addresses fails with a code and no message.
    const cause = toFailure(error).message || Object(error).code;
    // The agent's own words would tell another company what a name resolves to inside this network.
    if (cause?.startsWith("DNS lookup ")) return { error: NOT_PUBLIC };
    return { error: signal.aborted ? `No answer came within ${TIMEOUT_MS / 1000} s.` : `No answer came: ${cause}` };
  }
}

/** Sends one address all that is due, oldest first. */
export async function deliverWebhooks(context: Context, webhook: Webhook): Promise<void> {
  for (;;) {
    const delivery = await leaseDelivery(context.db, webhook.id, fromNow(LEASE_MS));
    if (!delivery) return;
    const { error, status = 0, retryAfterMs = 0 } = await callWebhook(context, webhook, delivery);
    const backoff = status === 410 ? undefined : BACKOFF_MS[delivery.attempts - 1];
    const next_attempt_at = fromNow(Math.max(retryAfterMs, (backoff ?? 0) * (1 + Math.random() / 10)));
    const state = !error ? "delivered" : backoff ? "pending" : "failed";
    const pauseMs = error && (retryAfterMs || (THROTTLING.includes(status) && BACKOFF_MS[0]));
    const change = status === 410 ? { state: "gone" as const } : pauseMs ? { not_before: fromNow(pauseMs) } : undefined;
    await settleDelivery(
      context.db,
      delivery,
      { state, next_attempt_at, error_json: error && JSON.stringify(error) },
      change,
    );
    if (error) log(`The webhook ${webhook.id} failed`, error, { level: "warn", issueId: delivery.issue_id });
  }
}
