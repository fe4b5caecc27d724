// How a question to a person ends. An answer, the decision on it and its one wake commit together.
import { describeAnswer } from "../../authority/feedback.ts";
import { wakesAgent } from "../../authority/waiting.ts";
import { writePrivate } from "../../host/home.ts";
import type { Answer } from "../../protocol/attention.ts";
import { BOARD } from "../../protocol/contract.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { Variables } from "../../protocol/issue.ts";
import { listRequests, logAttempts, noted } from "../../store/decisions/attention.ts";
import { logActivity } from "../../store/issues/activity.ts";
import { addToWake, queuedWake } from "../../store/issues/waits.ts";
import {
  closeInteraction,
  findInteraction,
  type Interaction,
  isAwaited,
  toInteractionView,
} from "../../store/people/interactions.ts";
import { now } from "../../store/tables.ts";
import type { Context } from "../context.ts";
import { arbitrate, type Held, intervene, isWaiting } from "../decisions/arbitrate.ts";

export function requireAddressee(owner: string, by: string | undefined): void {
  if (owner !== BOARD && by !== owner)
    throw new BulldogError("wrong_state", `Only ${owner} may decide this. If that is you, add --as "${owner}".`);
}

/** A team server keeps the names of variables, and never their values. */
export function refreshVariables({ home, issue, isTeam }: Held, variables: Variables | undefined): void {
  if (variables && !isTeam) writePrivate(home.variables(issue.id), JSON.stringify(variables));
}

/** An answer that comes while a run is under way holds back `done`, and reaches the run after it. */
export async function settle(held: Held, row: Interaction, answer: Answer): Promise<void> {
  const { db, issue } = held;
  const answered = { ...toInteractionView(row), state: answer.outcome, answer };
  requireAddressee(answered.owner, answer.by);
  await closeInteraction(db, row, answer.outcome, answer);
  const queued = await queuedWake(db, issue.id);
  if (queued && wakesAgent(answered)) await addToWake(db, queued, row.id, describeAnswer(answered));
  if ((isAwaited(row) || row.kind === "review") && (await isWaiting(held)))
    await arbitrate(held, { kind: "interaction", interactionId: row.id });
}

export const isAnswerable = ({ state, expires_at }: Interaction): boolean =>
  state === "pending" && (expires_at === null || expires_at > now());

async function noteStale({ db }: Held, row: Interaction): Promise<void> {
  const request = (await listRequests(db, row.issue_id)).find(({ waits_on }) => waits_on === row.id);
  if (request) await logAttempts(db, request, [noted("attention_stale_response")]);
  const outcome = { interactionId: row.id, code: "attention_duplicate_suppressed", effect: "record_stale_response" };
  await logActivity(db, row, "board", "attention_request.suppressed", outcome);
}

/** A late or second answer is logged, changes nothing, and is refused. */
export async function answerInteraction(
  context: Context,
  companyId: string,
  id: string,
  { variables, ...answer }: Answer & { variables?: Variables },
): Promise<void> {
  const { issue_id } = await findInteraction(context.db, companyId, id);
  const stale = await intervene(context, issue_id, async (held) => {
    const row = await findInteraction(held.db, companyId, id);
    if (!isAnswerable(row)) return noteStale(held, row).then(() => row);
    await settle(held, row, answer);
    refreshVariables(held, variables);
    return undefined;
  });
  if (!stale) return;
  const how = stale.answer_json ? "been answered" : stale.state === "withdrawn" ? "been withdrawn" : "expired";
  throw new BulldogError("wrong_state", `That question has already ${how}.`);
}

/** An expired question is never asked again. Its issue goes to a person if it was waiting for the answer. */
export function expireInteraction(context: Context, { company_id, issue_id, id }: Interaction): Promise<void> {
  return intervene(context, issue_id, async (held) => {
    const row = await findInteraction(held.db, company_id, id);
    if (row.state !== "pending") return;
    await closeInteraction(held.db, row, "expired");
    if (isAwaited(row) && (await isWaiting(held))) await arbitrate(held, { kind: "monitor" });
  });
}
