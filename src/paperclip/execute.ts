import { once } from "node:events";
import { toFailure } from "../protocol/errors.ts";
import { callPaperclip } from "./api.ts";
import type { Execution, ExecutionResult, Standing } from "./contract.ts";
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
  // A status that hands the issue to a reviewer cancels this run, and gets no answer until the run has ended.
  if (!signal.aborted) await Promise.race([relay.report(issue), aborted]);
  const { harness, model } = issue.spec.agent;
  const outcome = signal.aborted ? CANCELLED : { resultJson: { bulldog: issue.summary } };
  return { ...ENDED, ...relay.bill(issue), provider: harness, model, sessionDisplayId: issue.key, ...outcome };
}

/** Paperclip also wakes an agent for a mention, for a review and for a comment on an issue that must wait. */
function reasonToDecline({ agent, context }: Execution, { assigneeAgentId, executionState }: Standing): string | null {
  if (assigneeAgentId !== agent.id) return "Bulldog works only on issues that are assigned to it.";
  if (executionState?.status === "pending") return "Bulldog does not review or approve work. Choose another reviewer.";
  return context.dependencyBlockedInteraction ? "Bulldog starts once this issue's blockers are resolved." : null;
}

/** One Paperclip run: it lasts until Bulldog's issue ends or needs a person. */
export async function execute(execution: Execution): Promise<ExecutionResult> {
  const { context, signal = new AbortController().signal } = execution;
  await execution.onCancellationReady?.();
  if (!context.paperclipIssue) return { ...ENDED, summary: "Bulldog works only on issues. Assign it one." };
  try {
    execution.onDispatch?.();
    const standing = await callPaperclip<Standing>(execution, "GET", "");
    const summary = reasonToDecline(execution, standing);
    if (summary) return { ...ENDED, summary };
    const { status, currentParticipant } = standing.executionState ?? {};
    const reviewerId = status === "changes_requested" ? currentParticipant?.agentId : null;
    return await work(new Relay(execution, context.paperclipIssue, reviewerId), signal);
  } catch (error) {
    const { code, message } = toFailure(error);
    return { ...ENDED, ...RETRIED, errorCode: code, errorMessage: message };
  }
}
