// What "done" means for an issue, as a person writes it and as Bulldog freezes it.
import * as z from "zod";
import { name, positive, stableId } from "./prp/fields.ts";

/** Loosest first. */
export const ASSESSMENT_MODES = ["policy_backed_agent_claim", "mechanical", "named_reviewer", "board"] as const;
const assessmentMode = z.enum(ASSESSMENT_MODES);
export type AssessmentMode = z.infer<typeof assessmentMode>;

export { BOARD } from "./wording.ts";

export const personName = name(80)
  .trim()
  .regex(/^[^\p{Cc}\p{Cs}]+$/u, "Expected a name with no control characters");

const criterionTerms = z.strictObject({
  id: stableId(80),
  description: name(2000),
  required: z.boolean().default(true),
  assessmentMode: assessmentMode.optional(),
  /** Whose approval a `named_reviewer` criterion needs. */
  reviewer: personName.optional(),
});

const requiredArtifact = z.strictObject({
  kind: name(80),
  description: name(2000),
  minimumCount: positive.max(1000).default(1),
});

const governedGate = z.strictObject({
  kind: z.enum(["approval", "security_review", "qa_review", "board_decision"]),
  authority: z.strictObject({ ownerClass: z.literal("board_user"), userId: personName.optional() }).default({
    ownerClass: "board_user",
  }),
  requiredBeforeDone: z.boolean().default(true),
});
export type GovernedGate = z.infer<typeof governedGate>;

/** What a person asks for besides the checks. */
export const contractTerms = z.strictObject({
  criteria: z.array(criterionTerms).max(50).default([]),
  requiredArtifacts: z.array(requiredArtifact).max(50).default([]),
  governedGates: z.array(governedGate).max(20).default([]),
  completionAuthority: assessmentMode.optional(),
  /** The reviewer of `named_reviewer` criteria that name none. */
  reviewer: personName.optional(),
  incompleteCriteriaPolicy: z.enum(["continue", "require_review", "allow_low_risk_agent_claim"]).default("continue"),
  risk: z.enum(["low", "medium", "high"]).default("low"),
});
export type ContractTerms = z.infer<typeof contractTerms>;

export interface Criterion extends z.infer<typeof criterionTerms> {
  assessmentMode: AssessmentMode;
  /** The command whose receipt settles this criterion. */
  check?: string;
}

/** A reason why a person must look before finished work counts as done. */
export type Hold =
  | "no_tree"
  | "no_checks"
  | "no_change"
  | "needs_edited_tests"
  | "check_unavailable"
  | "secret_in_diff"
  | "submodule_changed"
  | "no_report";

export interface Contract extends Omit<ContractTerms, "reviewer"> {
  schema: "paperclip.completion-contract.v1";
  issueId: string;
  /** The work is done where Bulldog cannot see it. */
  hasNoTree?: true;
  revision: number;
  objective: string;
  policyVersion: string;
  criteria: Criterion[];
  completionAuthority: AssessmentMode;
  /** Holds that the person waived in advance. */
  waivedHolds: Hold[];
}

/** The criteria that Bulldog adds by itself, by id. A person's own may have the same id. */
export const IMPLIED = { objective: "The task is done", review: "A person approves" };

const isImplied = ({ id, description }: Criterion): boolean => IMPLIED[id as keyof typeof IMPLIED] === description;

/** Tells the agent what the contract asks of it besides the checks. Empty if that is nothing. */
export function describeTerms({ criteria, requiredArtifacts }: Contract): string {
  const cite = " (cite evidence, such as work_product:ID, in your report's completionClaim.criteria[].evidenceRefs)";
  const lines = [
    ...criteria
      .filter((each) => each.check === undefined && !isImplied(each))
      .map((each) => `- ${each.id}: ${each.description}${each.assessmentMode === "mechanical" ? cite : ""}`),
    ...requiredArtifacts.map((each) => `- at least ${each.minimumCount} of kind ${each.kind}: ${each.description}`),
  ];
  return lines.length > 0 ? `The work must also meet these terms:\n${lines.join("\n")}` : "";
}
