// Brings a run's commit to the user's repository. Doing so twice is harmless.

import { isDiskFull } from "../host/disk.ts";
import { toFailure } from "../protocol/errors.ts";
import type { IssueSpec } from "../protocol/issue.ts";
import { commitId } from "../protocol/proof.ts";
import type { PrpEvent } from "../protocol/prp/event.ts";
import { branchOf } from "../protocol/views.ts";
import type { Completion, Finalization, WorkspaceOutcome } from "../store/finalizations.ts";
import { publishBranch } from "../workspace/deliver.ts";
import type { Context } from "./context.ts";

type Moved = Omit<WorkspaceOutcome, "proof">;

/** By issue, the move that began while its run's checks were running. */
const underWay = new Map<string, { commit: string; moved: Promise<Moved | undefined> }>();

async function moveBranch({ db, home }: Context, issueId: string, commit: string): Promise<Moved> {
  const issues = db.selectFrom("issues").select(["key", "spec_json"]);
  const issue = await issues.where("id", "=", issueId).executeTakeFirstOrThrow();
  const { repository, storeId, base } = (JSON.parse(issue.spec_json) as IssueSpec).workspace;
  if (commit === base) return { isPublished: false, failure: null };
  const branch = branchOf(issue.key);
  try {
    await publishBranch(home.store(storeId), repository, base, commit, branch);
    return { isPublished: true, failure: null };
  } catch (error) {
    // A plain error is taken for an outage, and so is waited out.
    if (isDiskFull(error, repository)) throw new Error(`The disk is too full to move ${branch}.`, { cause: error });
    const message = `The work is saved, but ${branch} could not be moved to it. If that branch is checked out or has commits of yours, rename it or leave it. ${toFailure(error).message}`;
    return { isPublished: false, failure: { code: "branch_not_updated", message } };
  }
}

/** Moves the branch as soon as the checks begin, so that the work can be read then and the decision need not wait. */
export function deliverEarly(context: Context, issueId: string, events: PrpEvent[]): void {
  const checking = events.findLast(({ eventType, payload }) => eventType === "runtime.phase.changed" && payload.commit);
  const commit = checking && commitId.safeParse(checking.payload.commit).data;
  if (commit) underWay.set(issueId, { commit, moved: moveBranch(context, issueId, commit).catch(() => undefined) });
}

export async function deliver(
  context: Context,
  { issue_id, completion_json }: Pick<Finalization, "issue_id" | "completion_json">,
): Promise<WorkspaceOutcome> {
  const { proof }: Completion = JSON.parse(completion_json);
  const early = underWay.get(issue_id);
  underWay.delete(issue_id);
  const moved = await early?.moved;
  if (!proof) return { proof, isPublished: false, failure: null };
  const isThere = moved?.isPublished && early?.commit === proof.commit;
  return { proof, ...(isThere ? moved : await moveBranch(context, issue_id, proof.commit)) };
}
