// Merging runs here and not in the server, so that a commit has the user's own identity and signature.
import type { BulldogClient } from "../../client/client.ts";
import { BulldogError, toFailure } from "../../protocol/errors.ts";
import type { IssueView, MergeOutcome } from "../../protocol/views.ts";
import { describeMerge, stateOf } from "../../protocol/wording.ts";
import { mergeResult } from "../../workspace/merge.ts";
import { connect } from "../connect.ts";
import { bringBranch, fetchResult } from "../objects.ts";
import { type CommonOptions, inert, print, progress } from "../output.ts";

function requireDone(issue: IssueView): void {
  const { key, status } = issue;
  if (status === "done") return;
  const next = status === "in_review" ? `Approve it with \`bulldog approve ${key}\`, or pass` : "Pass";
  const message = `Issue ${key} is not done (${stateOf(issue)}). ${next} --force to merge it as it is.`;
  throw new BulldogError("wrong_state", message);
}

async function mergeIssue(client: BulldogClient, issue: IssueView): Promise<MergeOutcome> {
  const { key, title, spec, summary, verdict } = issue;
  const parts = [title, verdict?.claim?.summary, `Bulldog-Issue: ${key} (${stateOf(issue)})`];
  const message = inert(parts.filter(Boolean).join("\n\n"));
  const { store, root } = await fetchResult(client, issue);
  await bringBranch(client, issue);
  if (!`${process.cwd()}/`.startsWith(`${root}/`)) progress(`Merging into ${root}, where ${key} was made.`);
  const workspace = { ...spec.workspace, repository: root };
  return mergeResult(store, workspace, summary.commit ?? workspace.base, { key, message });
}

async function mergeInOrder(client: BulldogClient, issues: IssueView[], options: CommonOptions): Promise<void> {
  const keys = issues.map(({ key }) => key);
  let hasWarned = false;
  for (const [at, issue] of issues.entries()) {
    const outcome = await mergeIssue(client, issue).catch((cause) => {
      const { code, message } = toFailure(cause);
      const tally = `Merged: ${keys.slice(0, at).join(" ") || "none"}. Not merged: ${keys.slice(at).join(" ")}.`;
      throw new BulldogError(code, `Stopped at ${issue.key}. ${message} ${tally}`, { cause });
    });
    const text = describeMerge({ ...outcome, sameAsChecked: outcome.sameAsChecked || hasWarned });
    hasWarned ||= outcome.applied !== "nothing" && !outcome.sameAsChecked;
    print(options, { key: issue.key, ...outcome }, `${issue.key}: ${text}`);
  }
}

export async function merge(names: string[], options: CommonOptions & { force?: boolean }): Promise<void> {
  const client = await connect();
  const issues = await Promise.all(names.map((name) => client.getIssue(name)));
  if (!options.force) issues.forEach(requireDone);
  if (issues.length > 1) return mergeInOrder(client, issues, options);
  const outcome = await mergeIssue(client, issues[0] as IssueView);
  print(options, outcome, describeMerge(outcome));
}
