import type { Contract, Criterion } from "../protocol/authority.ts";
import type { IssueSpec } from "../protocol/issue.ts";

/** Names the rules in this folder. A run is judged under the version that its contract names. */
export const POLICY_VERSION = "status-authority-v1";

/** Freezes what "done" means for an issue before any agent starts. */
export function buildContract(issueId: string, spec: IssueSpec): Contract {
  const criteria = spec.checks.map(
    (check, at): Criterion => ({
      id: `check-${at + 1}`,
      description: check,
      required: true,
      assessmentMode: "mechanical",
      check,
    }),
  );
  if (criteria.length === 0) {
    criteria.push({
      id: "objective",
      description: "The task is done",
      required: true,
      assessmentMode: "policy_backed_agent_claim",
    });
  }
  if (spec.review)
    criteria.push({ id: "review", description: "A person approves", required: true, assessmentMode: "board" });
  return {
    schema: "paperclip.completion-contract.v1",
    issueId,
    revision: 1,
    objective: spec.task,
    policyVersion: POLICY_VERSION,
    criteria,
    completionAuthority: spec.checks.length > 0 ? "mechanical" : "policy_backed_agent_claim",
    incompleteCriteriaPolicy: "continue",
    risk: "low",
    waivedHolds: spec.trust ? ["no_checks", "no_change"] : [],
  };
}
