// A person's messages and answers: stored first, then handed to the live run or kept for the next.

import { setTimeout as sleep } from "node:timers/promises";
import { describeAnswer } from "../../authority/feedback.ts";
import { wakesAgent } from "../../authority/waiting.ts";
import { readState } from "../../host/home.ts";
import type { Answer, InteractionView } from "../../protocol/attention.ts";
import { isTerminal } from "../../protocol/authority.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { Variables } from "../../protocol/issue.ts";
import type { AnswerRequest, InputCommand, InputReceipt, InterruptRequest, SayRequest } from "../../protocol/people.ts";
import { describeAnswers } from "../../protocol/questions.ts";
import { isRefusal, payloadOf, toRequest } from "../../protocol/requests.ts";
import { latestContract } from "../../store/issues/contracts.ts";
import { livePaths } from "../../store/issues/live-paths.ts";
import { listDocuments } from "../../store/issues/notes.ts";
import { loadIssueView } from "../../store/issues/views.ts";
import { markAnswerRead } from "../../store/issues/waits.ts";
import { addMessage, listMessages } from "../../store/people/inbox.ts";
import { findInteraction, toInteractionView } from "../../store/people/interactions.ts";
import { findIssue } from "../../store/rows.ts";
import { awaitsRunner, queueCommand } from "../../store/runs/commands.ts";
import type { Context } from "../context.ts";
import { arbitrate, type Held, intervene, isLive, isWaiting, refuse } from "../decisions/arbitrate.ts";
import { answerInteraction, isAnswerable, refreshVariables, settle } from "./answers.ts";
import { checkAnswers } from "./check-answers.ts";

/** How long a receipt waits for the runner to say what became of a message. */
const RECEIPT_WAIT_MS = 5000;
const RECEIPT_POLL_MS = 10;

export const written = (text: string, by = "A person"): string => `${by} wrote:\n${text}`;

/** A person may well speak from another shell, so what that one lacks keeps its stored value. */
function updated({ home }: Context, issueId: string, given: Variables | undefined): Variables | undefined {
  return given && { ...readState<Variables>(home.variables(issueId)), ...given };
}

async function post(held: Held, text: string, extra: Partial<InputCommand> = {}): Promise<string> {
  const { db, issue, run } = held;
  const { id } = await addMessage(db, issue, text);
  const command: InputCommand = { messageId: id, text, ...extra };
  if (run && (await isLive(held)))
    await queueCommand(db, run.id, extra.answers ? "request.resolve" : "turn.steer", command);
  return id;
}

async function receiptFor(
  { db }: Context,
  companyId: string,
  issueId: string,
  messageId?: string,
): Promise<InputReceipt> {
  const deadline = Date.now() + RECEIPT_WAIT_MS;
  while (Date.now() < deadline && (await awaitsRunner(db, issueId))) await sleep(RECEIPT_POLL_MS);
  const message = (await listMessages(db, issueId)).find(({ id }) => id === messageId) ?? null;
  return { message, issue: await loadIssueView(db, companyId, issueId) };
}

async function requireListener({ db, issue, run }: Held): Promise<void> {
  if (isTerminal(issue.status)) refuse(issue, `Start it again with \`bulldog retry ${issue.key} TEXT\`.`);
  if (!(await latestContract(db, issue.id)) || (run && run.runtime_mode !== "native"))
    refuse(issue, "A one-shot command takes no messages.");
}

/** An issue that has stopped for a person goes on, as after `retry`. One that waits for something else keeps waiting. */
export async function say(
  context: Context,
  companyId: string,
  name: string,
  { text, queue, variables, by }: SayRequest & { by?: string },
): Promise<InputReceipt> {
  const { id } = await findIssue(context.db, companyId, name);
  const messageId = await intervene(context, id, async (held) => {
    await requireListener(held);
    const posted = await post(held, written(text, by), { isHeld: queue });
    const waitsOn = (await livePaths(held.db, "issue_id", id)).get(id)?.kind;
    if (waitsOn !== "interaction" && waitsOn !== "dependency" && (await isWaiting(held)))
      await arbitrate(held, { kind: "board_user", action: "retry" });
    refreshVariables(held, updated(held, id, variables));
    return posted;
  });
  return receiptFor(context, companyId, id, messageId);
}

export async function interrupt(
  context: Context,
  companyId: string,
  name: string,
  { text, by }: InterruptRequest & { by?: string },
): Promise<InputReceipt> {
  const { id } = await findIssue(context.db, companyId, name);
  const messageId = await intervene(context, id, async (held) => {
    await requireListener(held);
    if (!(await isLive(held)) || held.run?.cancel_scope) refuse(held.issue, "No turn is under way.");
    const posted = text === undefined ? undefined : await post(held, written(text, by), { isHeld: true });
    await arbitrate(held, { kind: "board_user", action: "cancel", scope: "turn" });
    return posted;
  });
  return receiptFor(context, companyId, id, messageId);
}

/** What a person accepts is the revision that they were asked about. */
async function noteOnTarget({ db }: Context, asked: InteractionView): Promise<string> {
  const { targetRevisionId } = payloadOf(asked);
  const isCurrent = (await listDocuments(db, asked.issueId)).some(({ revisionId }) => revisionId === targetRevisionId);
  return targetRevisionId && !isCurrent
    ? `\nThis holds for revision ${targetRevisionId} only, which has been replaced.`
    : "";
}

export async function answer(
  context: Context,
  companyId: string,
  name: string,
  request: AnswerRequest,
): Promise<InputReceipt> {
  const { requestId, answers, by } = request;
  const { id } = await findIssue(context.db, companyId, name);
  const variables = updated(context, id, request.variables);
  const asked = toInteractionView(await findInteraction(context.db, companyId, requestId));
  if (asked.issueId !== id) throw new BulldogError("not_found", `The issue has no request "${requestId}".`);
  const { input } = toRequest(asked);
  await checkAnswers(input, answers);
  const text = describeAnswers(input, answers) + (await noteOnTarget(context, asked));
  const given: Answer = {
    outcome: isRefusal(asked.kind, answers) ? "rejected" : "accepted",
    response: answers,
    text,
    by,
  };
  const messageId = await intervene(context, id, async (held) => {
    const row = await findInteraction(held.db, companyId, requestId);
    const answered = { ...asked, state: given.outcome, answer: given };
    if (!isAnswerable(row) || !wakesAgent(answered) || !(await isLive(held))) return undefined;
    await settle(held, row, given);
    // From here the inbox carries the answer, so no wake is to tell it again.
    await markAnswerRead(held.db, row.id, "inbox");
    refreshVariables(held, variables);
    return post(held, describeAnswer(answered), { requestId: payloadOf(asked).requestId, answers });
  });
  if (!messageId) await answerInteraction(context, companyId, requestId, { ...given, variables });
  return receiptFor(context, companyId, id, messageId);
}
