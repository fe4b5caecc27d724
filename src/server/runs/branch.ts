// Brings a run's commit to the user's repository. Doing so twice is harmless.

import { existsSync } from "node:fs";
import { isDiskFull } from "../../host/disk.ts";
import { toFailure } from "../../protocol/errors.ts";
import { isLocal } from "../../protocol/place.ts";
import { commitId } from "../../protocol/proof.ts";
import type { PrpEvent } from "../../protocol/prp/event.ts";
import { branchOf } from "../../protocol/views.ts";
import type { Completion, Finalization, WorkspaceOutcome } from "../../store/decisions/finalizations.ts";
import { loadIssue } from "../../store/rows.ts";
import { publishBranch } from "../../workspace/deliver.ts";
import { holds } from "../../workspace/parcel.ts";
import type { Context } from "../context.ts";
import { storeWith } from "../fleet/objects.ts";

type Moved = Omit<WorkspaceOutcome, "proof">;

const NOT_RECEIVED = {
  code: "objects_missing",
  message:
    "The result's git objects did not arrive whole. The runner's log has the cause, and a retry sends them again.",
};

async function moveBranch(context: Context, issueId: string, commit: string): Promise<Moved> {
  const { key, company_id, spec } = await loadIssue(context.db, issueId);
  const { repository, storeId, base } = spec.workspace;
  if (commit === base) return { isPublished: false, failure: null };
  const store = await storeWith(context, { companyId: company_id, storeId }, [commit]);
  if ((context.isTeam || !isLocal(spec.on)) && !(await holds(store, [commit])))
    return { isPublished: false, failure: NOT_RECEIVED };
  // On a team server the CLI fetches the branch.
  if (context.isTeam) return { isPublished: true, failure: null };
  const branch = branchOf(key);
  try {
    await publishBranch(store, repository, base, commit, branch);
    return { isPublished: true, failure: null };
  } catch (error) {
    // A plain error is taken for an outage, and so is waited out.
    if (isDiskFull(error, repository)) throw new Error(`The disk is too full to move ${branch}.`, { cause: error });
    const why = existsSync(repository)
      ? `If that branch is checked out or has commits of yours, rename it or leave it. ${toFailure(error).message}`
      : `${repository} is gone. Put it back and retry, or run \`bulldog merge ${key} --force\` where that repository is now.`;
    const message = `The work is saved, but ${branch} could not be moved to it. ${why}`;
    return { isPublished: false, failure: { code: "branch_not_updated", message } };
  }
}

/** Moves the branch as soon as the checks begin, so that the work can be read then and the decision need not wait. */
export function deliverEarly(context: Context, issueId: string, events: PrpEvent[]): void {
  const checking = events.findLast(({ eventType, payload }) => eventType === "runtime.phase.changed" && payload.commit);
  const commit = checking && commitId.safeParse(checking.payload.commit).data;
  if (commit)
    context.earlyMoves?.set(issueId, { commit, moved: moveBranch(context, issueId, commit).catch(() => undefined) });
}

export async function deliver(
  context: Context,
  { issue_id, completion_json }: Pick<Finalization, "issue_id" | "completion_json">,
): Promise<WorkspaceOutcome> {
  const { proof }: Completion = JSON.parse(completion_json);
  const early = context.earlyMoves?.get(issue_id);
  context.earlyMoves?.delete(issue_id);
  const moved = await early?.moved;
  if (!proof) return { proof, isPublished: false, failure: null };
  const isThere = moved?.isPublished && early?.commit === proof.commit;
  const outcome = isThere ? moved : await moveBranch(context, issue_id, proof.commit);
  // The issue's head must never name a commit that the server lacks.
  return { proof: outcome.failure === NOT_RECEIVED ? undefined : proof, ...outcome };
}
