// `approve` and `reject`: a person's verdict on whatever the issue is waiting to have judged.

import { assess } from "../../authority/assess.ts";
import type { ActionRequest } from "../../protocol/actions.ts";
import type { Answer } from "../../protocol/attention.ts";
import { BOARD } from "../../protocol/contract.ts";
import { closeRequests } from "../../store/decisions/attention.ts";
import { openWaits } from "../../store/issues/waits.ts";
import { judgeWorkProduct } from "../../store/issues/work-products.ts";
import {
  findInteraction,
  listInteractions,
  openInteraction,
  toInteractionView,
} from "../../store/people/interactions.ts";
import { ownerOf } from "../../store/rows.ts";
import type { Row } from "../../store/tables.ts";
import { arbitrate, factsFor, type Held, hasResult, isWaiting, refuse } from "../decisions/arbitrate.ts";
import { isAnswerable, requireAddressee, settle } from "./answers.ts";

const REASSESS = { kind: "board_user", action: "reassess" } as const;

/** Work that no finished run stands behind, such as a one-shot's, is closed or sent back on the person's word. */
async function review(held: Held, owner: string, answer: Answer): Promise<void> {
  const { db, issue, run } = held;
  requireAddressee(owner, answer.by);
  if (!run || !assess(await factsFor(held, REASSESS), REASSESS).isFinished) {
    const word =
      answer.outcome === "accepted" ? ({ action: "status", status: "done" } as const) : ({ action: "retry" } as const);
    return arbitrate(held, { kind: "board_user", ...word, message: answer.text });
  }
  const question = { kind: "review", title: "Review", prompt: "Is the work done?", policy: "none", owner } as const;
  const id = await openInteraction(db, ownerOf(issue), { ...question, runId: run.id });
  await closeRequests(db, issue.id, (each) => each.class === "policy_review" && !each.waits_on, "resolved");
  await settle(held, await findInteraction(db, issue.company_id, id), answer);
}

/** Takes one thing at a time: the item that `id` names, else the oldest pending approval, else the work itself. */
export async function judge(
  held: Held,
  action: "approve" | "reject",
  { id, by, message }: ActionRequest,
): Promise<void> {
  const { db, issue } = held;
  const answer: Answer = { outcome: action === "approve" ? "accepted" : "rejected", by, text: message };
  const asked = await listInteractions(db, issue.id);
  const approvals = asked.filter(({ kind }) => kind === "approval");
  const named = approvals.find((each) => each.id === id);
  if (named && !isAnswerable(named)) refuse(issue, "That approval is no longer open.");
  if (id !== undefined && !named) {
    await judgeWorkProduct(db, ownerOf(issue), id, action === "approve" ? "approved" : "changes_requested");
    const isCited = (await hasResult(held)) && (await factsFor(held, REASSESS)).run?.result;
    if (isCited && JSON.stringify(isCited).includes(id) && (await isWaiting(held))) await arbitrate(held, REASSESS);
    return;
  }
  const open = approvals.filter(isAnswerable);
  const addressedTo = (owner?: string): Row<"interactions"> | undefined =>
    open.find((each) => toInteractionView(each).owner === owner);
  const approval = named ?? addressedTo(by) ?? addressedTo(BOARD) ?? open[0];
  if (approval) return settle(held, approval, answer);
  if (action === "approve" && issue.basis === "reviewed") return;
  const wait = issue.checkout_run_id
    ? undefined
    : (await openWaits(db, issue.id)).find(({ kind }) => kind === "review");
  if (!wait && asked.some(isAnswerable)) refuse(issue, `A question comes first: \`bulldog answer ${issue.key}\`.`);
  if (!wait) refuse(issue, `Only work in review can be judged; see \`bulldog show ${issue.key}\`.`);
  await review(held, wait.owner, answer);
}
