import { BulldogError } from "../../protocol/errors.ts";
import { describeMerge, stateOf } from "../../protocol/wording.ts";
import { mergeResult } from "../../workspace/merge.ts";
import { connect } from "../connect.ts";
import { bringBranch, fetchResult } from "../objects.ts";
import { type CommonOptions, inert, print } from "../output.ts";

/** Runs here and not in the server, so that the commit has the user's own identity and signature. */
export async function merge(name: string, options: CommonOptions & { force?: boolean }): Promise<void> {
  const client = await connect();
  const issue = await client.getIssue(name);
  const { key, title, spec, summary, verdict } = issue;
  if (issue.status !== "done" && !options.force) {
    const next = issue.status === "in_review" ? `Approve it with \`bulldog approve ${key}\`, or pass` : "Pass";
    throw new BulldogError(
      "wrong_state",
      `Issue ${key} is not done (${stateOf(issue)}). ${next} --force to merge it as it is.`,
    );
  }
  const message = [title, verdict?.claim?.summary, `Bulldog-Issue: ${key} (${stateOf(issue)})`]
    .filter(Boolean)
    .join("\n\n");
  const { store, root } = await fetchResult(client, issue);
  await bringBranch(client, issue);
  const outcome = await mergeResult(
    store,
    { ...spec.workspace, repository: root },
    summary.commit ?? spec.workspace.base,
    inert(message),
  );
  print(options, outcome, describeMerge(outcome));
}
