import * as z from "zod";
import { answerRequest, interruptRequest, sayRequest } from "../../protocol/people.ts";
import { pendingRequests } from "../../protocol/requests.ts";
import { loadNotes, readDeliverable, readDocument } from "../../store/issues/notes.ts";
import { listInteractions, toInteractionView } from "../../store/people/interactions.ts";
import { findIssue } from "../../store/rows.ts";
import { answer, interrupt, say } from "../people/input.ts";
import { type Call, type Route, route, signed } from "./route.ts";

const issueId = async ({ db, companyId, id }: Call<unknown>): Promise<string> =>
  (await findIssue(db, companyId, id)).id;

export const peopleRoutes: Route[] = [
  route({
    method: "post",
    path: "/issues/:id/say",
    summary: "Send the agent a message. The receipt says whether it steered the turn or is queued",
    input: sayRequest,
    handle: (call) => say(call, call.companyId, call.id, signed(call)),
  }),
  route({
    method: "post",
    path: "/issues/:id/interrupt",
    summary: "End the agent's turn. The next starts with `text`, or waits for a message",
    input: interruptRequest,
    handle: (call) => interrupt(call, call.companyId, call.id, signed(call)),
  }),
  route({
    method: "get",
    path: "/issues/:id/requests",
    summary: "The questions, approvals and permission requests that wait for a person, as question sets",
    handle: async (call) =>
      pendingRequests((await listInteractions(call.db, await issueId(call))).map(toInteractionView)),
  }),
  route({
    method: "post",
    path: "/issues/:id/answer",
    summary: "Answer a request, once, with the choices that it offers",
    input: answerRequest,
    handle: (call) => answer(call, call.companyId, call.id, signed(call)),
  }),
  route({
    method: "get",
    path: "/issues/:id/notes",
    summary: "The issue's comments, documents and deliverables, and the receipts for a person's input",
    handle: async (call) => loadNotes(call.db, await issueId(call)),
  }),
  route({
    method: "get",
    path: "/issues/:id/document",
    summary: "One of the issue's documents, by default in its latest revision",
    input: z.object({ key: z.string(), revisionId: z.string().optional() }),
    handle: async (call) => readDocument(call.db, await issueId(call), call.input.key, call.input.revisionId),
  }),
  route({
    method: "get",
    path: "/issues/:id/deliverable",
    summary: "The content of one of the issue's deliverables",
    input: z.object({ deliverableId: z.string() }),
    produces: "application/octet-stream",
    async handle(call) {
      const content = await readDeliverable(call.db, await issueId(call), call.input.deliverableId);
      // Never the type that the agent gave, or a browser could run its page with the user's token.
      const headers = { "content-type": "application/octet-stream", "content-disposition": "attachment" };
      return new Response(Buffer.from(content, "base64"), { headers });
    },
  }),
];
