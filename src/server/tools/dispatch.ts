import { isTerminal } from "../../protocol/authority.ts";
import { digest } from "../../protocol/canonical.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { describeInvalid } from "../../protocol/invalid.ts";
import type { IssueSpec } from "../../protocol/issue.ts";
import {
  denial,
  TOOLS,
  type ToolCall,
  type ToolDefinition,
  type ToolName,
  type ToolResult,
} from "../../protocol/tools.ts";
import { findFinalization } from "../../store/decisions/finalizations.ts";
import { logActivity } from "../../store/issues/activity.ts";
import { lockBoundRun, lockIssue, ownedBy, type RunBinding } from "../../store/rows.ts";
import { appendControlEvents } from "../../store/runs/allocator.ts";
import { addToolCall, countToolCalls, findToolCall, undoIfRefused } from "../../store/runs/tool-calls.ts";
import { escapeId } from "../../store/tables.ts";
import type { Context } from "../context.ts";
import { HANDLERS, type Scope } from "./handlers.ts";
import { pageOf } from "./pages.ts";
import { auditEvent, type Outcome } from "./receipts.ts";

/** Bounds what one run can store, and ends a model's loop. */
const MAX_CALLS_PER_RUN = 1000;

async function authorize({ tx, run, issue, spec }: Scope, name: string): Promise<ToolDefinition> {
  if (!Object.hasOwn(TOOLS, name)) throw new BulldogError("tool_unknown", "There is no such tool.");

  const isOwner = run.status === "running" && issue.checkout_run_id === run.id && !(await findFinalization(tx, run.id));
  if (!isOwner || isTerminal(issue.status))
    throw new BulldogError("task_not_owned", "This run no longer holds its task.");
  const definition: ToolDefinition = TOOLS[name as ToolName];
  const refusal = denial(definition, spec);
  if (refusal) throw new BulldogError("tool_denied", refusal);
  return definition;
}

async function perform(scope: Scope, call: ToolCall, inputDigest: string): Promise<Outcome> {
  const { tx, run } = scope;
  const { input: schema, keyScope } = await authorize(scope, call.name);
  const { data: input, error } = schema.safeParse(call.input);
  if (error) throw new BulldogError("bad_request", describeInvalid(error));
  const given = input.idempotencyKey ?? (keyScope && inputDigest);
  const key = given ? escapeId(`${keyScope === "issue" ? "issue" : run.id}:${call.name}:${given}`) : null;
  const first = await findToolCall(tx, { issue_id: run.issue_id, idempotency_key: key ?? "" });
  if (first && first.input_digest !== inputDigest)
    throw new BulldogError("idempotency_conflict", "That idempotencyKey was already used with other input.");
  // What the first call began to wait for may be over by now.
  if (first)
    return {
      code: "duplicate",
      key: null,
      duplicateOf: first.id,
      result: { ...JSON.parse(first.result_json), continuation: undefined },
    };

  let continuation: ToolResult["continuation"];
  const waitFor: Scope["waitFor"] = (next) => {
    continuation = next;
  };
  const value = await HANDLERS[call.name as ToolName]({ ...scope, waitFor }, input as never);
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return { code: "ok", key, result: { text, isError: false, continuation } };
}

/** A refusal is itself the result. */
async function attempt(scope: Scope, call: ToolCall, inputDigest: string): Promise<Outcome> {
  const outcome = await undoIfRefused(scope.tx, () => perform(scope, call, inputDigest));
  if (!(outcome instanceof BulldogError)) return outcome;
  return { code: outcome.code, key: null, result: { text: `${outcome.code}: ${outcome.message}`, isError: true } };
}

/** The company, issue and agent are those of the stored run, whatever the call says. */
export async function callTool(
  { db, home, changes }: Context,
  binding: RunBinding,
  call: ToolCall,
): Promise<ToolResult> {
  const inputDigest = await digest({ ...call, callId: undefined });
  const { id, issueId, result } = await db.transaction().execute(async (tx) => {
    const run = await lockBoundRun(tx, binding);
    const first = await findToolCall(tx, { run_id: run.id, call_id: escapeId(call.callId) });
    if (first && first.input_digest !== inputDigest)
      throw new BulldogError("tool_call_replay_conflict", "That call was already made with other input.");
    if (first) return { id: first.id, issueId: run.issue_id, result: JSON.parse(first.result_json) as ToolResult };
    if ((await countToolCalls(tx, run.id)) >= MAX_CALLS_PER_RUN)
      throw new BulldogError("too_many_calls", `A run may make ${MAX_CALLS_PER_RUN} of these calls. Report now.`);

    const issue = await lockIssue(tx, run.issue_id);
    const spec: IssueSpec = JSON.parse(issue.spec_json);
    const outcome = await attempt({ tx, home, run, issue, spec, file: call.file, waitFor() {} }, call, inputDigest);
    const { code, key, result } = outcome;
    const tool = Object.hasOwn(TOOLS, call.name) ? call.name : "unknown";
    const receipt = { id: crypto.randomUUID(), run_id: run.id, call_id: escapeId(call.callId), tool, code };
    const stored = { idempotency_key: key, input_digest: inputDigest, result_json: JSON.stringify(result) };
    await addToolCall(tx, { ...ownedBy(run), ...receipt, ...stored });
    await logActivity(tx, ownedBy(run), "agent", "tool.called", { tool, code, receiptId: receipt.id });
    await appendControlEvents(tx, run.id, [auditEvent(run, { ...receipt, ...stored }, outcome)]);
    return { id: receipt.id, issueId: run.issue_id, result };
  });
  changes.state(issueId);
  return { ...result, text: pageOf(id, result.text, 1) };
}
