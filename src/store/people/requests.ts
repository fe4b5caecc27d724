// The requests on which a live harness waits. Each is stored as an interaction, in the commit of its event.

import { sql } from "kysely";
import type { PrpEvent } from "../../protocol/prp/event.ts";
import { prpRequest } from "../../protocol/prp/request.ts";
import { choiceQuestion, PERMISSION_QUESTION, setOf } from "../../protocol/questions.ts";
import { payloadOf } from "../../protocol/requests.ts";
import { headline } from "../../protocol/text.ts";
import { lockIssue, ownedBy } from "../rows.ts";
import type { Db, Row } from "../tables.ts";
import { markMessagesRead } from "./inbox.ts";
import { type Interaction, openInteraction, toInteractionView, withdrawInteractions } from "./interactions.ts";

async function open(tx: Db, run: Row<"runs">, { payload }: PrpEvent): Promise<void> {
  const { data: request } = prpRequest.safeParse(payload.request);
  if (request?.requestKind !== "runtime") return;
  const { requestId, type: kind, prompt } = request;
  const choices = request.schema === "paperclip.runtime_request.v1" ? (request.choices ?? []) : [];
  const options = choices.map(({ key, label }) => ({ id: key, label }));
  const input =
    request.schema === "paperclip.runtime_request.v2"
      ? request.input
      : setOf(prompt, [choiceQuestion(PERMISSION_QUESTION, prompt, options)]);
  const question = { kind, title: headline(prompt, 300), prompt, payload: { input, requestId } };
  await openInteraction(tx, ownedBy(run), { ...question, runId: run.id });
}

export const changesRequests = ({ eventType }: PrpEvent): boolean => eventType.startsWith("runtime_request.");

export async function projectRequests(tx: Db, run: Row<"runs">, events: PrpEvent[]): Promise<void> {
  for (const event of events) {
    if (event.eventType === "interaction.response.delivered") await markMessagesRead(tx, run, event);
    if (!changesRequests(event)) continue;
    await lockIssue(tx, run.issue_id);
    const isIt = (row: Interaction): boolean =>
      row.run_id === run.id && payloadOf(toInteractionView(row)).requestId === String(event.payload.requestId);
    if (event.eventType === "runtime_request.created") await open(tx, run, event);
    else await withdrawInteractions(tx, run.issue_id, isIt);
  }
}

/** The pending requests of runs that are under way, newest first. */
export function liveRequests(db: Db, column: "company_id" | "issue_id", id: string): Promise<Interaction[]> {
  return db
    .selectFrom("interactions")
    .innerJoin("runs", "runs.id", "interactions.run_id")
    .selectAll("interactions")
    .where(`interactions.${column}`, "=", id)
    .where("interactions.state", "=", sql.lit("pending"))
    .where("kind", "in", ["permission", "input"])
    .where("runs.status", "=", "running")
    .where("runs.cancel_scope", "is", null)
    .orderBy("interactions.created_at", "desc")
    .execute();
}
