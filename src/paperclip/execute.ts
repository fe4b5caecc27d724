import { once } from "node:events";
import { toFailure } from "../protocol/errors.ts";
import type { Execution, ExecutionResult } from "./contract.ts";
import { Relay } from "./relay.ts";

const ENDED = { exitCode: 0, signal: null, timedOut: false } as const;

/** Without both, Paperclip takes a cancel as unconfirmed, and holds the issue. */
const CANCELLED = {
  resultJson: { executionCancellation: { state: "acknowledged" } },
  executionRecovery: { kind: "interrupted", providerStopped: true, sessionPreserved: true, actionOutcomes: "settled" },
};

/** Has Paperclip try again where it would hold the issue, which is safe since a repeated call attaches. */
const RETRIED = { exitCode: 1, resultJson: { conversationContinuation: "continue_conversation_v1" } };

async function work(relay: Relay, signal: AbortSignal): Promise<ExecutionResult> {
  await relay.attach();
  if (!signal.aborted) await relay.forward();
  const followed = relay.follow();
  const aborted = signal.aborted ? Promise.resolve() : once(signal, "abort");
  await Promise.race([followed, aborted]);
  // The log may have ended at a question, with the harness still there, so it is followed on to the cancel.
  if (signal.aborted) await Promise.all([relay.cancel(), followed]).then(() => relay.follow());
  const issue = await relay.view();
  if (!signal.aborted) await relay.report(issue);
  const { harness, model } = issue.spec.agent;
  const outcome = signal.aborted ? CANCELLED : { resultJson: { bulldog: issue.summary } };
  return { ...ENDED, ...relay.bill(issue), provider: harness, model, sessionDisplayId: issue.key, ...outcome };
}

/** One Paperclip run: it lasts until Bulldog's issue ends or needs a person. */
export async function execute(execution: Execution): Promise<ExecutionResult> {
  const { context, signal = new AbortController().signal } = execution;
  await execution.onCancellationReady?.();
  if (!context.paperclipIssue) return { ...ENDED, summary: "Bulldog works only on issues. Assign it one." };
  try {
    execution.onDispatch?.();
    return await work(new Relay(execution, context.paperclipIssue), signal);
  } catch (error) {
    const { code, message } = toFailure(error);
    return { ...ENDED, ...RETRIED, errorCode: code, errorMessage: message };
  }
}
