// Weighs an agent's claim against Bulldog's own evidence.
import type {
  Assessment,
  Basis,
  CriterionOutcome,
  Facts,
  Finding,
  Gap,
  InteractionFact,
  Trigger,
} from "../protocol/authority.ts";
import { BOARD, type Criterion, type GovernedGate, type Hold } from "../protocol/contract.ts";
import { hasFailed, type Receipt, type Round } from "../protocol/proof.ts";
import type { RunResult } from "../protocol/prp/result.ts";
import { spaced } from "../protocol/wording.ts";
import { needsReviewer } from "./contract.ts";
import { countArtifacts, weighReceipt, weighReferences, weighVerification } from "./evidence.ts";

type Claim = RunResult["completionClaim"]["criteria"][number];

export const gateOwner = ({ authority }: GovernedGate): string => authority.userId ?? BOARD;

/** Reviews and gate approvals count only for the run and the revision that the person was shown. */
export function verdictsOf({ interactions, run, contract }: Facts): InteractionFact[] {
  return interactions.filter(
    ({ kind, gate, runId, revision }) =>
      (kind === "review" || gate) && runId === run?.id && revision === contract.revision,
  );
}

function isApproved(facts: Facts, reviewer?: string): boolean {
  return verdictsOf(facts).some(
    ({ kind, state, answer }) => kind === "review" && state === "accepted" && (!reviewer || answer?.by === reviewer),
  );
}

function receiptsOf({ run }: Facts, ...rounds: Round[]): Receipt[] {
  return run?.proof?.receipts.filter(({ round }) => rounds.includes(round)) ?? [];
}

function receiptFor(facts: Facts, criterion: Criterion): Receipt | undefined {
  return receiptsOf(facts, "result").find(
    ({ command, commit }) => command === criterion.check && commit === facts.run?.proof?.commit,
  );
}

function weigh(criterion: Criterion, claim: Claim | undefined, facts: Facts): Finding {
  if (facts.isContractStale) return { outcome: "rejected", reason: "contract_revision_stale" };
  if (needsReviewer(criterion)) {
    if (isApproved(facts, criterion.reviewer)) return { outcome: "accepted", reason: "review_approved" };
    return verdictsOf(facts).some(({ kind, state }) => kind === "review" && state === "rejected")
      ? { outcome: "rejected", reason: "review_refused" }
      : { outcome: "missing", reason: "review_pending" };
  }
  if (criterion.check !== undefined) {
    const receipt = receiptFor(facts, criterion);
    return receipt ? weighReceipt(receipt) : { outcome: "missing", reason: "check_not_run" };
  }
  if (!claim) return { outcome: "missing", reason: "not_claimed" };
  if (claim.status === "satisfied") return weighReferences(claim.evidenceRefs, facts);
  return { outcome: claim.status === "unknown" ? "unverifiable" : "rejected", reason: `claimed_${claim.status}` };
}

function judge(criterion: Criterion, facts: Facts): CriterionOutcome {
  const { risk, incompleteCriteriaPolicy } = facts.contract;
  const claim = facts.run?.result?.completionClaim.criteria.find(({ criterionId }) => criterionId === criterion.id);
  const finding = weigh(criterion, claim, facts);
  const takesClaims =
    criterion.assessmentMode === "policy_backed_agent_claim" ||
    (incompleteCriteriaPolicy === "allow_low_risk_agent_claim" &&
      criterion.assessmentMode === "mechanical" &&
      criterion.check === undefined);
  const isBelieved = takesClaims && risk === "low" && claim?.status === "satisfied" && finding.outcome !== "rejected";
  return {
    ...criterion,
    ...finding,
    claimed: claim?.status ?? null,
    met: finding.outcome === "accepted" || isBelieved,
  };
}

/** A check that could not run, and a claim that was never reported, are holds and not gaps. */
function gapOf(criterion: CriterionOutcome, facts: Facts): Gap[] {
  const { id, check, description, outcome, reason, required, met } = criterion;
  if (!required || met || needsReviewer(criterion)) return [];
  if (check !== undefined) {
    const receipt = receiptFor(facts, criterion);
    return outcome === "rejected" ? [{ description: `The check \`${check}\` did not pass.`, receipt }] : [];
  }
  return facts.run?.result
    ? [{ description: `The criterion "${id}" is not met (${spaced(reason)}): ${description}` }]
    : [];
}

function findGaps(facts: Facts, criteria: CriterionOutcome[]): Gap[] {
  if (facts.isContractStale) return [{ description: "The contract was revised while the work was under way." }];
  const claim = facts.run?.result?.completionClaim;
  const gaps = criteria.flatMap((criterion) => gapOf(criterion, facts));
  const add = (description: string): void => void gaps.push({ description });
  for (const { kind, minimumCount, description } of facts.contract.requiredArtifacts) {
    const found = countArtifacts(kind, facts);
    if (found < minimumCount) add(`Artifacts of kind "${kind}": ${found} of ${minimumCount} needed. ${description}`);
  }
  if (claim?.objectiveSatisfied === false) add("The report says that the task is not done.");
  for (const work of claim?.remainingWork ?? [])
    if (work.blocksCompletion) add(`The report lists remaining work: ${work.description}`);
  return gaps;
}

function findHolds(facts: Facts, criteria: CriterionOutcome[]): Hold[] {
  const { proof, result } = facts.run ?? {};
  const checks = criteria.filter(({ check }) => check !== undefined);
  const originals = receiptsOf(facts, "originals");
  const allPassed = checks.length > 0 && checks.every(({ met }) => met);
  const lacksOriginals = allPassed && Boolean(proof?.protectedPaths.length) && originals.length < checks.length;
  const raised: Record<Hold, boolean> = {
    no_tree: facts.contract.hasNoTree === true,
    no_checks: checks.length === 0 && !facts.contract.hasNoTree,
    no_change: proof?.changeCount === 0,
    needs_edited_tests: originals.some(hasFailed),
    check_unavailable:
      checks.some(({ outcome }) => outcome === "missing" || outcome === "unverifiable") ||
      originals.some(({ status }) => status === "unavailable") ||
      lacksOriginals,
    secret_in_diff: Boolean(proof?.secretPaths.length),
    submodule_changed: Boolean(proof?.changedSubmodules.length),
    no_report: !result,
  };
  return (Object.keys(raised) as Hold[]).filter((hold) => raised[hold]);
}

function findBasis(facts: Facts, criteria: CriterionOutcome[], raised: Hold[]): Basis {
  if (isApproved(facts)) return "reviewed";
  const restsOnClaim = criteria.some(({ required, outcome }) => required && outcome !== "accepted");
  if (restsOnClaim || raised.some((hold) => facts.contract.waivedHolds.includes(hold))) return "claimed";
  return receiptsOf(facts, "base", "tests_only").some(hasFailed) ? "verified" : "unbroken";
}

function findOpenGates(facts: Facts): GovernedGate[] {
  const passed = verdictsOf(facts).filter(({ state }) => state === "accepted");
  return facts.contract.governedGates.filter(
    (gate) =>
      gate.requiredBeforeDone && !passed.some((each) => each.gate === gate.kind && each.owner === gateOwner(gate)),
  );
}

export function assess(facts: Facts, trigger: Trigger): Assessment {
  const { run, contract, attention } = facts;
  const criteria = contract.criteria.map((criterion) => judge(criterion, facts));
  const disposition = run?.result?.reportedWorkDisposition ?? null;
  const isFinished = run?.runState === "succeeded" && disposition !== "blocked" && disposition !== "yielded";
  const raised = isFinished ? findHolds(facts, criteria) : [];
  const isRefused = verdictsOf(facts).some(({ state }) => state === "rejected");
  const isWaived = isApproved(facts) && contract.incompleteCriteriaPolicy === "require_review";
  const gaps = isFinished && !isWaived ? findGaps(facts, criteria) : [];
  if (isRefused) gaps.push({ description: "A person reviewed the work and asked for changes." });
  const holds = isApproved(facts) ? [] : raised.filter((hold) => !contract.waivedHolds.includes(hold));
  const unreviewed = criteria.find((each) => each.required && !each.met && needsReviewer(each));
  const asksForReview =
    disposition === "needs_review" ||
    attention.some(({ request, runId }) => request.class === "policy_review" && runId === run?.id);
  const needsVerdict = unreviewed || holds.length + gaps.length > 0 || (asksForReview && !isApproved(facts));
  return {
    ...facts,
    trigger,
    disposition,
    isFinished,
    criteria,
    verification: run?.result?.verification.map((entry) => weighVerification(entry, facts)) ?? [],
    gaps,
    holds,
    isRefused,
    openGates: findOpenGates(facts),
    reviewer: needsVerdict ? (unreviewed?.reviewer ?? BOARD) : null,
    basis: findBasis(facts, criteria, raised),
  };
}
