// What each tool does. The dispatcher has authorized the call, and holds the run's and the issue's rows.

import { hash } from "node:crypto";
import type { Home } from "../../host/home.ts";
import { isTerminal } from "../../protocol/authority.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { IssueSpec } from "../../protocol/issue.ts";
import type { ToolCall, ToolInput, ToolName, ToolResult } from "../../protocol/tools.ts";
import { findAgent, listAgents } from "../../store/company/agents.ts";
import { listBlockers, setDependencies } from "../../store/issues/dependencies.ts";
import { searchIssues } from "../../store/issues/issues.ts";
import {
  addComment,
  addDeliverable,
  listComments,
  listDeliverables,
  listDocuments,
  listRevisions,
  readDocument,
  writeDocument,
} from "../../store/issues/notes.ts";
import { addWorkProduct } from "../../store/issues/work-products.ts";
import { listMessages } from "../../store/people/inbox.ts";
import { ownedBy } from "../../store/rows.ts";
import { findToolCall } from "../../store/runs/tool-calls.ts";
import { type Db, escapeId, fromNow, type Row } from "../../store/tables.ts";
import { approvalTools } from "./approvals.ts";
import { createTask } from "./delegate.ts";
import { describeAgent, taskContext } from "./discovery.ts";
import { requestHumanInput } from "./human-input.ts";
import { pageOf } from "./pages.ts";

const MAX_DELIVERABLES = 50;

export interface Scope {
  tx: Db;
  home: Home;
  run: Row<"runs">;
  issue: Row<"issues">;
  spec: IssueSpec;
  file: ToolCall["file"];
  /** Tells the runner what the run will wait for once its turn ends. */
  waitFor(continuation: NonNullable<ToolResult["continuation"]>): void;
}

/** Each returns text, or a value to send as JSON. A `BulldogError` reaches the model as a refusal. */
export type Handlers = { [Name in ToolName]: (scope: Scope, input: ToolInput<Name>) => Promise<object | string> };

export const HANDLERS: Handlers = {
  ...approvalTools,
  get_task_context: taskContext,
  search_tasks: ({ tx, run }, input) => searchIssues(tx, run.company_id, input),
  create_task: createTask,
  request_human_input: requestHumanInput,
  list_agents: async ({ tx, run }) => (await listAgents(tx, run.company_id)).map(describeAgent),
  get_agent: async ({ tx, run }, { actorId }) => describeAgent(await findAgent(tx, run.company_id, actorId)),
  report_progress: async ({ tx, run }, { body }) => ({ commentId: await addComment(tx, run, body) }),
  list_documents: ({ tx, issue }) => listDocuments(tx, issue.id),
  read_document: ({ tx, issue }, { key, revisionId }) => readDocument(tx, issue.id, key, revisionId),
  list_document_revisions: async ({ tx, issue }, { key, limit }) =>
    (await listRevisions(tx, issue.id, key)).slice(0, limit),
  write_document: ({ tx, run }, input) => writeDocument(tx, run, input),

  async get_task_history({ tx, issue }, { limit }) {
    const comments = await listComments(tx, "issue_id", issue.id, limit);
    const messages = (await listMessages(tx, issue.id)).filter(({ delivery }) => delivery !== "queued");
    return [
      ...comments.map(({ createdAt, body }) => ({ createdAt, from: "agent", body })),
      ...messages.map(({ createdAt, text }) => ({ createdAt, from: "person", body: text })),
    ]
      .sort((a, b) => a.createdAt.localeCompare(b.createdAt))
      .slice(-limit);
  },

  async register_deliverable({ tx, run, file }, { title, kind, contentType = "application/octet-stream" }) {
    if (!file) throw new BulldogError("bad_request", "The call came without its file.");
    if ((await listDeliverables(tx, run.issue_id)).length >= MAX_DELIVERABLES)
      throw new BulldogError("too_large", `A task may have ${MAX_DELIVERABLES} deliverables at most.`);
    const content = Buffer.from(file.base64, "base64");
    const sha256 = hash("sha256", content);
    const id = await addWorkProduct(tx, ownedBy(run), { runId: run.id, kind, title });
    const described = { id, filename: file.name, title, contentType, byteSize: content.length, sha256 };
    await addDeliverable(tx, run, described, file.base64);
    return { ...described, ref: `attachment:${id}` };
  },

  async set_dependencies({ tx, run, waitFor }, { blockedByTaskIds }) {
    await setDependencies(tx, ownedBy(run), blockedByTaskIds);
    const blockedBy = (await listBlockers(tx, run.issue_id)).map(({ id, key, status }) => ({ id, key, status }));
    const isOver = blockedBy.every(({ status }) => isTerminal(status));
    waitFor({ kind: "delegated_issue", summary: "Waiting for other tasks.", ...(isOver && { isOver }) });
    return { blockedBy };
  },

  async schedule_wake({ waitFor }, { reason, delaySeconds }) {
    const notBefore = fromNow(delaySeconds * 1000);
    waitFor({ kind: "monitor", summary: reason, notBefore });
    return { notBefore, next: "End your turn now." };
  },

  async inspect_operation_result({ tx, issue }, { operationResultId, page }) {
    const call = await findToolCall(tx, { issue_id: issue.id, id: escapeId(operationResultId) });
    if (!call) throw new BulldogError("not_found", "This task has no such result.");
    return pageOf(call.id, (JSON.parse(call.result_json) as ToolResult).text, page);
  },
};
