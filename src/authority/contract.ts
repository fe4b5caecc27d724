import { canonicalJson } from "../protocol/canonical.ts";
import {
  ASSESSMENT_MODES,
  type AssessmentMode,
  type Contract,
  type ContractTerms,
  type Criterion,
  contractTerms,
  IMPLIED,
} from "../protocol/contract.ts";
import { BulldogError } from "../protocol/errors.ts";
import type { IssueSpec } from "../protocol/issue.ts";

/** Names the rules in this folder. A run is judged under the version that its contract names. */
export const POLICY_VERSION = "status-authority-v1";

const CLAIM = "policy_backed_agent_claim";
const strictness = (mode: AssessmentMode): number => ASSESSMENT_MODES.indexOf(mode);
export const needsReviewer = ({ assessmentMode }: Criterion): boolean =>
  strictness(assessmentMode) >= strictness("named_reviewer");

function listCriteria({ checks, review }: IssueSpec, terms: ContractTerms): Criterion[] {
  const { completionAuthority = CLAIM, reviewer } = terms;
  const criterion = (id: string, description: string, assessmentMode: AssessmentMode): Criterion => ({
    id,
    description,
    required: true,
    assessmentMode,
  });
  const criteria: Criterion[] = [
    ...checks.map((check, at) => ({ ...criterion(`check-${at + 1}`, check, "mechanical"), check })),
    ...terms.criteria.map((each) => ({ ...each, assessmentMode: each.assessmentMode ?? completionAuthority })),
  ];
  if (!criteria.some(({ required }) => required))
    criteria.push(criterion("objective", IMPLIED.objective, completionAuthority));
  const isReviewed = criteria.some((each) => each.required && needsReviewer(each));
  const wantsReview = review || reviewer || strictness(completionAuthority) > strictness("mechanical");
  if (wantsReview && !isReviewed) {
    const isNamed = completionAuthority === "named_reviewer" || (reviewer && completionAuthority !== "board");
    criteria.push(criterion("review", IMPLIED.review, isNamed ? "named_reviewer" : "board"));
  }
  return criteria.map((each) =>
    each.assessmentMode === "named_reviewer" ? { ...each, reviewer: each.reviewer ?? reviewer } : each,
  );
}

/** Why no work could ever meet a criterion as it is written. */
function flawOf(criterion: Criterion, criteria: Criterion[], terms: ContractTerms): string | undefined {
  const { id, assessmentMode, check, reviewer } = criterion;
  if (criteria.find((other) => other.id === id) !== criterion) return "is there twice";
  if (check === undefined && strictness(assessmentMode) < strictness(terms.completionAuthority ?? CLAIM))
    return "is looser than completionAuthority";
  if (assessmentMode === "named_reviewer" && !reviewer) return "needs a reviewer";
  if (assessmentMode !== "named_reviewer" && reviewer) return 'has a reviewer, so its mode must be "named_reviewer"';
  if (assessmentMode === CLAIM && terms.risk !== "low" && terms.incompleteCriteriaPolicy !== "require_review")
    return "rests on the agent's claim, which counts only at low risk; give it a stricter mode";
  return undefined;
}

/** Freezes what "done" means for an issue. */
export function buildContract(
  issueId: string,
  spec: IssueSpec,
  terms: ContractTerms = spec.contract ?? contractTerms.parse({}),
  revision = 1,
): Contract {
  const criteria = listCriteria(spec, terms);
  for (const criterion of criteria) {
    const flaw = flawOf(criterion, criteria, terms);
    if (flaw) throw new BulldogError("bad_request", `The contract's criterion "${criterion.id}" ${flaw}.`);
  }
  const isMechanical = criteria.every(({ assessmentMode }) => assessmentMode !== CLAIM);
  return {
    schema: "paperclip.completion-contract.v1",
    issueId,
    revision,
    objective: spec.task,
    policyVersion: POLICY_VERSION,
    criteria,
    requiredArtifacts: terms.requiredArtifacts,
    governedGates: terms.governedGates,
    completionAuthority: terms.completionAuthority ?? (isMechanical ? "mechanical" : CLAIM),
    incompleteCriteriaPolicy: terms.incompleteCriteriaPolicy,
    risk: terms.risk,
    ...([spec.agent, ...spec.fallback].some(({ hosted }) => hosted) && { hasNoTree: true }),
    waivedHolds: spec.trust || spec.mode !== "standard" ? ["no_checks", "no_change"] : [],
  };
}

/** True if two revisions ask the same of the work. They may differ in what happens when it falls short. */
export function asksTheSame(one: Contract, other: Contract): boolean {
  const asked = (contract: Contract): string =>
    canonicalJson({ ...contract, revision: undefined, incompleteCriteriaPolicy: undefined });
  return asked(one) === asked(other);
}
