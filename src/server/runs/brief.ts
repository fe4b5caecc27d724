import type { IssueSpec } from "../../protocol/issue.ts";
import type { WorkMode } from "../../protocol/modes.ts";

const WAYS: Record<WorkMode, string> = {
  standard: "You are working unattended, in a private checkout. There is no need to commit.",
  plan: 'You are planning, in a read-only checkout. Save your plan with write_document, under the key "plan".',
  ask: "You are answering a question, in a read-only checkout. Your summary is the answer that the user reads.",
};

const HOSTED =
  "You are working unattended, in a workspace that has none of the user's files and that the user cannot see. Put the result in your summary, or save it with write_document.";

/** The message that opens an agent's conversation: the task, then how it will be judged. */
export function brief({ task, agent, mode, checks, protect }: IssueSpec): string {
  const judged = [
    "Bulldog will then save your files and run these checks on a clean copy, without anything that git ignores:",
    ...checks.map((check) => `- ${check}`),
    "They must also pass with the original tests and test configuration, so fix the code and not the checks. New tests are welcome.",
  ];
  return [
    task,
    "",
    "---",
    agent.hosted ? HOSTED : WAYS[mode],
    "When you have finished, call paperclip_finish with a summary. If only a person can unblock you, call paperclip_block.",
    ...(checks.length > 0 ? judged : []),
    ...(protect.length > 0 ? [`Leave these paths as they are: ${protect.join(", ")}`] : []),
  ].join("\n");
}
