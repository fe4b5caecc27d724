import type { IssueView } from "../protocol/views.ts";

export const EXIT = { done: 0, failed: 1, badInput: 2, needsPerson: 3, cancelled: 130 } as const;

/** Failures of Bulldog or the machine, as opposed to what the user gave it. */
const FAULTS = /^(internal_error|server_\w+|git_failed|install_failed|stack_failed|merge_conflict|process_survived)$/;

export function exitCodeOfError(code: string): number {
  return FAULTS.test(code) ? EXIT.failed : EXIT.badInput;
}

export function exitCodeOfIssue({ status, path, runs }: IssueView): number {
  if (status === "done") return EXIT.done;
  if (status === "cancelled") return EXIT.cancelled;
  if (path?.kind === "queued") return path.delay?.code === "login" ? EXIT.needsPerson : EXIT.failed;
  const needsLogin = runs.at(-1)?.failure?.code === "provider_login";
  return path?.kind === "recovery" && !needsLogin ? EXIT.failed : EXIT.needsPerson;
}
