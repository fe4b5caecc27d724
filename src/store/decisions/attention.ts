// Attention requests, the log of where each was sent, and what each family has used up.
import type { AttentionState, FamilyBudget, RouteAttempt } from "../../protocol/attention.ts";
import type { AttentionFact } from "../../protocol/authority.ts";
import { logActivity } from "../issues/activity.ts";
import { ownedBy } from "../rows.ts";
import { type Db, fromJson, type Row } from "../tables.ts";

export type Request = Row<"attention_requests">;

/** Oldest first. */
export function listRequests(db: Db, issueId: string): Promise<Request[]> {
  const rows = db.selectFrom("attention_requests").selectAll().where("issue_id", "=", issueId);
  return rows.orderBy("created_at").orderBy("id").execute();
}

export function toAttentionFact(row: Request): AttentionFact {
  const { id, state, route, resolver } = row;
  return {
    id,
    state,
    route,
    resolver,
    runId: row.run_id,
    request: JSON.parse(row.request_json),
    answer: fromJson(row.answer_json),
    delayMs: row.delay_ms,
    canonicalId: row.canonical_id,
    waitsOn: row.waits_on,
    expiresAt: row.expires_at,
  };
}

export async function logAttempts(tx: Db, request: Request, attempts: RouteAttempt[]): Promise<void> {
  if (attempts.length === 0) return;
  const logged = tx.selectFrom("attention_request_attempts").select("ordinal").where("request_id", "=", request.id);
  const first = (await logged.execute()).length;
  await tx
    .insertInto("attention_request_attempts")
    .values(attempts.map((each, at) => ({ ...ownedBy(request), ...each, request_id: request.id, ordinal: first + at })))
    .execute();
}

export const noted = (code: string): RouteAttempt => ({ route: null, outcome: "noted", code, resolver: null });

export async function addRequest(tx: Db, request: Request, attempts: RouteAttempt[]): Promise<void> {
  await tx.insertInto("attention_requests").values(request).execute();
  await logAttempts(tx, request, attempts);
  const { id: requestId, state, route, canonical_id: canonicalId } = request;
  const action = canonicalId ? "attention_request.suppressed" : "attention_request.updated";
  await logActivity(tx, request, "bulldog", action, { requestId, state, route, canonicalId });
}

export async function familyBudget(tx: Db, companyId: string, family: string): Promise<FamilyBudget | null> {
  const budgets = tx.selectFrom("attention_budgets").select("budget_json").where("company_id", "=", companyId);
  return fromJson((await budgets.where("family", "=", family).executeTakeFirst())?.budget_json);
}

export async function saveFamilyBudget(tx: Db, request: Request, budget: FamilyBudget): Promise<void> {
  const budget_json = JSON.stringify(budget);
  await tx
    .insertInto("attention_budgets")
    .values({ ...ownedBy(request), family: request.family, budget_json })
    .onConflict((conflict) => conflict.columns(["company_id", "family"]).doUpdateSet({ budget_json }))
    .execute();
}

/** Notes the interaction or delegated issue through which a request will be answered. */
export async function bindRequest(tx: Db, requestId: string, waitsOn: string): Promise<void> {
  await tx.updateTable("attention_requests").set({ waits_on: waitsOn }).where("id", "=", requestId).execute();
}

/** Ends those of an issue's open requests that `which` picks. */
export async function closeRequests(
  tx: Db,
  issueId: string,
  which: (request: Request) => boolean,
  state: AttentionState,
  answer: string | null = null,
): Promise<void> {
  for (const request of await listRequests(tx, issueId)) {
    if (request.state !== "routed" || !which(request)) continue;
    const update = tx.updateTable("attention_requests").set({ state, answer_json: JSON.stringify(answer) });
    await update.where("id", "=", request.id).execute();
    if (state === "expired") await logAttempts(tx, request, [noted("attention_expired")]);
    await logActivity(tx, request, "bulldog", "attention_request.updated", { requestId: request.id, state });
  }
}
