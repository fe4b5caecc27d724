// Commits a runner's calls. Nothing is acknowledged before it is on disk.
import { BulldogError, toFailure } from "../protocol/errors.ts";
import { commandResult, type LinkAnswer, type LinkCall } from "../protocol/link.ts";
import { completeRunInput, failedCompletion } from "../protocol/port.ts";
import { type Appended, appendEvents, type Batch } from "../store/allocator.ts";
import { settleCommand } from "../store/commands.ts";
import { createStorePort, eventBatch, parseInput } from "../store/port.ts";
import { completeRun } from "../store/results.ts";
import type { RunBinding } from "../store/rows.ts";
import type { Context } from "./context.ts";

/** Larger commits gain little and keep the API waiting. */
const MAX_EVENTS_PER_COMMIT = 500;

/** A refusal is final and goes back as the answer. Any other error is the store's, and the call is sent again. */
function refusal(n: number, error: unknown): LinkAnswer {
  if (error instanceof BulldogError) return { n, failure: toFailure(error) };
  throw error;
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
  }
}

async function append({ db, changes }: Context, runnerId: string, calls: LinkCall[]): Promise<LinkAnswer[]> {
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
  for (const [at, { n }] of batches.entries()) {
    const outcome = outcomes[at] as Appended | BulldogError;
    if (outcome instanceof BulldogError) answers.push(refusal(n, outcome));
    else {
      const { issueId, ...value } = outcome;
      answers.push({ n, value });
      changes.events(issueId);
    }
  }
  return answers;
}

async function perform(context: Context, binding: RunBinding, { method, params }: LinkCall): Promise<unknown> {
  const { db, changes } = context;
  if (method === "openRun" || method === "replayEvents") return createStorePort(db, binding)[method](params as never);
  if (method === "completeRun")
    return changes.state(await completeRun(db, binding, parseInput(completeRunInput, params)));
  const result = parseInput(commandResult, params);
  const type = await settleCommand(db, binding, result);
  if (type !== "run.prepare" || result.status !== "rejected") return undefined;
  return failRun(context, binding, "run_refused", `The runner refused the run: ${result.detail}`);
}

/** Takes one commit's worth of calls from the front of the queue, and returns their answers. */
export async function ingest(context: Context, runnerId: string, queue: LinkCall[]): Promise<LinkAnswer[]> {
  let events = 0;
  const end = queue.findIndex(({ method, params }, at) => {
    events += Array.isArray(params) ? params.length : 1;
    return method !== "appendEvents" || (at > 0 && events > MAX_EVENTS_PER_COMMIT);
  });
  if (end !== 0) return append(context, runnerId, queue.splice(0, end < 0 ? queue.length : end));
  const call = queue.shift() as LinkCall;
  const { n, runId } = call;
  return [
    await perform(context, { runId, runnerId }, call).then(
      (value) => ({ n, value }),
      (error) => refusal(n, error),
    ),
  ];
}
