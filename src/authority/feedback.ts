// What the agent is told when a decision sends it back to work.
import type { Assessment, Gap } from "../protocol/authority.ts";
import type { Receipt } from "../protocol/proof.ts";
import { nameSome } from "../protocol/text.ts";

const join = (parts: (string | null | undefined | false)[]): string => parts.filter(Boolean).join("\n\n");

function ending({ status, exitCode }: Receipt): string {
  if (status === "timed_out") return "It ran out of time.";
  return status === "setup_failed" ? "Set-up failed before it could run." : `It exited with code ${exitCode}.`;
}

function describeGap({ description, receipt }: Gap): string {
  return receipt ? `${description} ${ending(receipt)}\n<output>\n${receipt.output.trimEnd()}\n</output>` : description;
}

export function repairMessage({ gaps, run, trigger }: Assessment): string {
  const ignored = gaps.some(({ receipt }) => receipt) ? (run?.proof?.ignoredPaths ?? []) : [];
  return join([
    gaps.length > 0
      ? "Bulldog checked a clean copy of your saved work, and the task is not done yet."
      : "A person asked you to go on with the task.",
    ...gaps.map(describeGap),
    ignored.length > 0 && `Git ignores these paths, so the copy did not have them: ${nameSome(ignored)}.`,
    trigger.kind === "board_user" && trigger.message && `The person wrote:\n${trigger.message}`,
    "When you have finished, call paperclip_finish.",
  ]);
}

const INTERRUPTED = "Your last turn was cut short. Your files are as you left them. Go on with the task.";

/** The interrupted run may never have delivered its own message, so that is repeated. */
export function retryMessage({ run }: Assessment): string {
  return run?.message?.startsWith(INTERRUPTED) ? run.message : join([INTERRUPTED, run?.message]);
}

export function yieldMessage({ run }: Assessment): string {
  return `Go on with the task. You left this note:\n${run?.result?.continuation?.summary}`;
}
