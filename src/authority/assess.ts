// Weighs an agent's claim against Bulldog's own evidence.
import type {
  Assessment,
  Basis,
  Criterion,
  CriterionOutcome,
  Facts,
  Gap,
  Hold,
  Trigger,
} from "../protocol/authority.ts";
import { hasFailed, type Receipt, type Round } from "../protocol/proof.ts";

type Finding = Pick<CriterionOutcome, "outcome" | "reason" | "met">;

const did = (trigger: Trigger, action: string): boolean => trigger.kind === "board_user" && trigger.action === action;

function receiptsOf({ run }: Facts, ...rounds: Round[]): Receipt[] {
  return run?.proof?.receipts.filter(({ round }) => rounds.includes(round)) ?? [];
}

function receiptFor(facts: Facts, criterion: Criterion): Receipt | undefined {
  return receiptsOf(facts, "result").find(
    ({ command, commit }) => command === criterion.check && commit === facts.run?.proof?.commit,
  );
}

function judge(criterion: Criterion, claimed: CriterionOutcome["claimed"], facts: Facts, trigger: Trigger): Finding {
  switch (criterion.assessmentMode) {
    case "mechanical": {
      const receipt = receiptFor(facts, criterion);
      if (!receipt) return { outcome: "missing", reason: "check_not_run", met: false };
      const outcome = receipt.status === "passed" ? "accepted" : hasFailed(receipt) ? "rejected" : "unverifiable";
      return { outcome, reason: `check_${receipt.status}`, met: outcome === "accepted" };
    }
    case "board":
      if (did(trigger, "approve")) return { outcome: "accepted", reason: "review_approved", met: true };
      return did(trigger, "reject")
        ? { outcome: "rejected", reason: "review_refused", met: false }
        : { outcome: "missing", reason: "review_pending", met: false };
    case "policy_backed_agent_claim":
      if (claimed === null) return { outcome: "missing", reason: "not_claimed", met: false };
      if (facts.run?.result?.completionClaim.contractRevision !== String(facts.contract.revision)) {
        return { outcome: "rejected", reason: "contract_revision_stale", met: false };
      }
      return {
        outcome: claimed === "not_satisfied" ? "rejected" : "unverifiable",
        reason: `claimed_${claimed}`,
        met: claimed === "satisfied",
      };
  }
}

function findGaps(facts: Facts, trigger: Trigger, criteria: CriterionOutcome[]): Gap[] {
  const claim = facts.run?.result?.completionClaim;
  const gaps: Gap[] = [];
  for (const criterion of criteria.filter(({ required, met }) => required && !met)) {
    if (criterion.check !== undefined && criterion.outcome === "rejected") {
      gaps.push({
        description: `The check \`${criterion.check}\` did not pass.`,
        receipt: receiptFor(facts, criterion),
      });
    } else if (claim && criterion.assessmentMode === "policy_backed_agent_claim") {
      gaps.push({ description: `The report does not claim this criterion: ${criterion.description}.` });
    }
  }
  if (claim?.objectiveSatisfied === false) gaps.push({ description: "The report says that the task is not done." });
  for (const { description } of claim?.remainingWork.filter((work) => work.blocksCompletion) ?? []) {
    gaps.push({ description: `The report lists remaining work: ${description}` });
  }
  if (did(trigger, "reject")) gaps.push({ description: "A person reviewed the work and asked for changes." });
  return gaps;
}

function findHolds(facts: Facts, criteria: CriterionOutcome[]): Hold[] {
  const { proof, result } = facts.run ?? {};
  const checks = criteria.filter(({ check }) => check !== undefined);
  const originals = receiptsOf(facts, "originals");
  const allPassed = checks.length > 0 && checks.every(({ met }) => met);
  const lacksOriginals = allPassed && Boolean(proof?.protectedPaths.length) && originals.length < checks.length;
  const raised: Record<Hold, boolean> = {
    no_checks: checks.length === 0,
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

function findBasis(facts: Facts, trigger: Trigger, raised: Hold[]): Basis {
  if (did(trigger, "approve")) return "reviewed";
  if (raised.some((hold) => facts.contract.waivedHolds.includes(hold))) return "claimed";
  return receiptsOf(facts, "base", "tests_only").some(hasFailed) ? "verified" : "unbroken";
}

export function assess(facts: Facts, trigger: Trigger): Assessment {
  const result = facts.run?.result;
  const criteria = facts.contract.criteria.map((criterion) => {
    const claimed =
      result?.completionClaim.criteria.find(({ criterionId }) => criterionId === criterion.id)?.status ?? null;
    return { ...criterion, claimed, ...judge(criterion, claimed, facts, trigger) };
  });
  const disposition = result?.reportedWorkDisposition ?? null;
  const isFinished = facts.run?.runState === "succeeded" && disposition !== "blocked" && disposition !== "yielded";
  const raised = isFinished ? findHolds(facts, criteria) : [];
  const isApproved = did(trigger, "approve");
  const holds = isApproved ? [] : raised.filter((hold) => !facts.contract.waivedHolds.includes(hold));
  const wantsReview =
    disposition === "needs_review" || criteria.some(({ assessmentMode }) => assessmentMode === "board");
  return {
    ...facts,
    trigger,
    disposition,
    isFinished,
    criteria,
    gaps: isFinished ? findGaps(facts, trigger, criteria) : [],
    holds,
    awaitsReview: holds.length > 0 || (wantsReview && !isApproved),
    basis: findBasis(facts, trigger, raised),
  };
}
