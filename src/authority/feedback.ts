// What the agent is told when a decision sends it back to work.
import type { Assessment, AttentionFact, Blocker, Gap, InteractionFact } from "../protocol/authority.ts";
import type { Receipt } from "../protocol/proof.ts";
import { nameSome } from "../protocol/text.ts";
import { verdictsOf } from "./assess.ts";

export const join = (parts: (string | null | undefined | false)[]): string => parts.filter(Boolean).join("\n\n");

export const GO_ON = "Go on with the task. When you have finished, call paperclip_finish.";

function ending({ status, exitCode }: Receipt): string {
  if (status === "timed_out") return "It ran out of time.";
  return status === "setup_failed" ? "Set-up failed before it could run." : `It exited with code ${exitCode}.`;
}

function describeGap({ description, receipt }: Gap): string {
  return receipt ? `${description} ${ending(receipt)}\n<output>\n${receipt.output.trimEnd()}\n</output>` : description;
}

export function repairMessage(assessment: Assessment): string {
  const { gaps, run, trigger } = assessment;
  const ignored = gaps.some(({ receipt }) => receipt) ? (run?.proof?.ignoredPaths ?? []) : [];
  const refusals = verdictsOf(assessment).filter(({ state }) => state === "rejected");
  const words = [...refusals.map(({ answer }) => answer?.text), trigger.kind === "board_user" && trigger.message];
  return join([
    gaps.length > 0
      ? "Bulldog checked a clean copy of your saved work, and the task is not done yet."
      : "A person asked you to go on with the task.",
    // A turn that failed may never have delivered its own message.
    run?.turnState === "failed" && run.message,
    ...gaps.map(describeGap),
    ignored.length > 0 && `Git ignores these paths, so the copy did not have them: ${nameSome(ignored)}.`,
    ...words.map((text) => text && `The person wrote:\n${text}`),
    "When you have finished, call paperclip_finish.",
  ]);
}

const INTERRUPTED = "Your last turn was cut short. Your files are as you left them. Go on with the task.";

/** The interrupted run may never have delivered its own message, so that is repeated. */
export function retryMessage({ run }: Assessment): string {
  return run?.message?.includes(INTERRUPTED) ? run.message : join([INTERRUPTED, run?.message]);
}

export function yieldMessage({ run }: Assessment): string {
  return `Go on with the task. You left this note:\n${run?.result?.continuation?.summary}`;
}

export function otherTrackMessage(criteria: string[]): string {
  return `Your blocker does not stop these criteria: ${nameSome(criteria)}. Work on them, then report what is left.`;
}

export function describeAnswer({
  id,
  title,
  state,
  answer,
}: Pick<InteractionFact, "id" | "title" | "state" | "answer">): string {
  const said = answer?.text ?? (answer?.response === undefined ? "" : JSON.stringify(answer.response));
  const how = state === "rejected" ? "declined" : said ? "answered" : "accepted";
  return `A person ${how} "${title}" (interaction:${id})${said ? `:\n${said}` : "."}`;
}

export function describeBlocker({ key, status, summary }: Blocker): string {
  const report = summary ? ` Its agent reported:\n<report>\n${summary}\n</report>` : "";
  return `Issue ${key}, which this task waited for, is ${status}.${report}`;
}

export function describeSettled({ request, route, resolver, answer }: AttentionFact): string {
  const asked = `You asked: ${request.question}`;
  return route === "retry" ? `${asked}\nSome time has passed. Try it again.` : `${asked}\nFrom ${resolver}:\n${answer}`;
}
