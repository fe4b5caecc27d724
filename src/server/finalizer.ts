import { toFailure } from "../protocol/errors.ts";
import type { IssueSpec } from "../protocol/issue.ts";
import { branchOf } from "../protocol/views.ts";
import {
  type Completion,
  enterPhase,
  type Finalization,
  loadFacts,
  settleWorkspace,
  type WorkspaceOutcome,
} from "../store/finalizations.ts";
import { findIssue } from "../store/issues.ts";
import { publishBranch } from "../workspace/deliver.ts";
import { arbitrate } from "./arbitrate.ts";
import type { Context } from "./context.ts";

/** Brings the run's commit to the user's repository. Doing so twice is harmless. */
async function deliver({ db, home }: Context, finalization: Finalization): Promise<WorkspaceOutcome> {
  const { proof }: Completion = JSON.parse(finalization.completion_json);
  const issue = await findIssue(db, finalization.company_id, finalization.issue_id);
  const { repository, storeId, base } = (JSON.parse(issue.spec_json) as IssueSpec).workspace;
  if (!proof || proof.commit === base) return { proof, isPublished: false, failure: null };
  const branch = branchOf(issue.key);
  try {
    await publishBranch(home.store(storeId), repository, base, proof.commit, branch);
    return { proof, isPublished: true, failure: null };
  } catch (error) {
    const message = `The work is saved, but ${branch} could not be moved to it. If that branch is checked out or has commits of yours, rename it or leave it. ${toFailure(error).message}`;
    return { proof, isPublished: false, failure: { code: "branch_not_updated", message } };
  }
}

/** Takes a completed run to its decision. Each step is stored, so after a crash it resumes at the first one missing. */
export async function finalize(context: Context, finalization: Finalization): Promise<void> {
  const { db } = context;
  const { run_id, issue_id, company_id, phase } = finalization;
  if (phase === "observed" || phase === "workspace_finalizing") {
    await enterPhase(db, run_id, "workspace_finalizing");
    await settleWorkspace(db, finalization, await deliver(context, finalization));
  }
  for (;;) {
    const facts = await loadFacts(db, issue_id);
    if (facts.issue.checkoutRunId !== run_id) return;
    if (await arbitrate(context, company_id, facts, { kind: "runner_finalizer" })) return;
  }
}
