// Commits a runner's calls. Nothing is acknowledged before it is on disk.

import { log } from "../../host/log.ts";
import { BulldogError, toFailure } from "../../protocol/errors.ts";
import { commandResult, type LinkAnswer, type LinkCall } from "../../protocol/link.ts";
import { chunk } from "../../protocol/parcel.ts";
import { failedCompletion } from "../../protocol/port.ts";
import { eventBatch, parseInput } from "../../protocol/port-rules.ts";
import { toolCall } from "../../protocol/tools.ts";
import { isDataFault } from "../../store/faults.ts";
import { issueOfRun } from "../../store/fleet/remote-runs.ts";
import { changesRequests } from "../../store/people/requests.ts";
import type { RunBinding } from "../../store/rows.ts";
import { type Appended, appendEvents, type Batch } from "../../store/runs/allocator.ts";
import { settleCommand } from "../../store/runs/command-results.ts";
import { loadHistory } from "../../store/runs/handoff.ts";
import { createStorePort } from "../../store/runs/port.ts";
import { completeRun } from "../../store/runs/results.ts";
import { loadRun } from "../../store/runs/runs.ts";
import type { Context } from "../context.ts";
import { receiveChunk } from "../fleet/objects.ts";
import { callTool } from "../tools/dispatch.ts";
import { deliverEarly } from "./branch.ts";
import { renderHandoff } from "./handoff.ts";

/** Larger commits gain little and keep the API waiting. */
const MAX_EVENTS_PER_COMMIT = 500;

/** A refusal is final and goes back as the answer. Any other error is an outage, and the call is tried again. */
function refusal(n: number, error: unknown): LinkAnswer {
  if (!isDataFault(error)) throw error;
  if (!(error instanceof BulldogError)) log("A runner's call cannot be stored", error);
  return { n, failure: toFailure(error, "store_unreadable") };
}

/** Ends a run for which no sound completion will come. One that is already stored stands. */
export async function failRun(
  { db, changes }: Context,
  binding: RunBinding,
  code: string,
  message: string,
): Promise<void> {
  try {
    changes.state(await completeRun(db, binding, failedCompletion({ code, message })));
  } catch (error) {
    if (!(error instanceof BulldogError)) throw error;
    // A completion that was stored and then refused has ended the run all the same.
    const run = await loadRun(db, binding.runId);
    if (run) changes.state(run.issue_id);
  }
}

async function append(context: Context, runnerId: string, calls: LinkCall[]): Promise<LinkAnswer[]> {
  const { db, changes } = context;
  const answers: LinkAnswer[] = [];
  const batches: (Batch & { n: number })[] = [];
  for (const { n, runId, params } of calls) {
    try {
      batches.push({ n, runId, runnerId, events: parseInput(eventBatch, params) });
    } catch (error) {
      answers.push(refusal(n, error));
    }
  }
  const outcomes = await appendEvents(db, batches);
  for (const [at, { n, events }] of batches.entries()) {
    const outcome = outcomes[at] as Appended | BulldogError;
    if (outcome instanceof BulldogError) answers.push(refusal(n, outcome));
    else {
      const { issueId, ...value } = outcome;
      answers.push({ n, value });
      changes.events(issueId);
      if (value.disposition === "committed") deliverEarly(context, issueId, events);
      if (events.some(changesRequests)) changes.state(issueId);
    }
  }
  return answers;
}

/** A row that cannot be read fails the whole commit, so then each call gets a commit of its own. */
async function appendApart(context: Context, runnerId: string, calls: LinkCall[]): Promise<LinkAnswer[]> {
  const answers: LinkAnswer[] = [];
  for (const call of calls) {
    answers.push(...(await append(context, runnerId, [call]).catch((error) => [refusal(call.n, error)])));
  }
  return answers;
}

/** The runner forgets a run once its completion is journaled, so one that is refused must end the run here. */
async function complete(context: Context, binding: RunBinding, params: unknown): Promise<void> {
  try {
    context.changes.state(await completeRun(context.db, binding, params));
  } catch (error) {
    const message = `The run's completion was refused: ${toFailure(error).message}`;
    if (isDataFault(error)) await failRun(context, binding, "completion_refused", message);
    throw error;
  }
}

async function perform(context: Context, binding: RunBinding, { method, params }: LinkCall): Promise<unknown> {
  const { db } = context;
  if (method === "openRun" || method === "replayEvents") return createStorePort(db, binding)[method](params as never);
  if (method === "callTool") return callTool(context, binding, parseInput(toolCall, params));
  if (method === "completeRun") return complete(context, binding, params);
  if (method === "putChunk")
    return receiveChunk(context, (await issueOfRun(db, binding)).shelf, parseInput(chunk, params));
  if (method === "loadHandoff") return loadHistory(db, binding).then((history) => history && renderHandoff(history));
  const result = parseInput(commandResult, params);
  const type = await settleCommand(db, binding, result);
  if (type !== "run.prepare" || result.status !== "rejected") return undefined;
  return failRun(context, binding, "run_refused", `The runner refused the run: ${result.detail}`);
}

async function answer(context: Context, runnerId: string, calls: LinkCall[]): Promise<LinkAnswer[]> {
  const call = calls[0] as LinkCall;
  const { n, runId } = call;
  try {
    if (call.method === "appendEvents") return await append(context, runnerId, calls);
    return [{ n, value: await perform(context, { runId, runnerId }, call) }];
  } catch (error) {
    return calls.length > 1 && isDataFault(error) ? appendApart(context, runnerId, calls) : [refusal(n, error)];
  }
}

/** Commits the calls at the front of the queue and returns their answers. In an outage it rejects and takes none. */
export async function ingest(context: Context, runnerId: string, queue: LinkCall[]): Promise<LinkAnswer[]> {
  let events = 0;
  const end = queue.findIndex(({ method, params }, at) => {
    events += Array.isArray(params) ? params.length : 1;
    return method !== "appendEvents" || (at > 0 && events > MAX_EVENTS_PER_COMMIT);
  });
  const calls = queue.slice(0, end < 0 ? queue.length : Math.max(1, end));
  const answers = await answer(context, runnerId, calls);
  queue.splice(0, calls.length);
  return answers;
}
