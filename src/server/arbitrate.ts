import { rmSync } from "node:fs";
import { decide } from "../authority/arbiter.ts";
import { assess } from "../authority/assess.ts";
import type { Facts, Trigger } from "../protocol/authority.ts";
import { commitDecision, storeAssessment } from "../store/decisions.ts";
import { enterPhase } from "../store/finalizations.ts";
import type { Context } from "./context.ts";

/** Assesses, decides and commits. Returns false if the facts went out of date first: load them and try again. */
export async function arbitrate(
  { db, home, changes }: Context,
  companyId: string,
  facts: Facts,
  trigger: Trigger,
): Promise<boolean> {
  const stored = await storeAssessment(db, companyId, assess(facts, trigger));
  if (facts.run && trigger.kind === "runner_finalizer") await enterPhase(db, facts.run.id, "arbitrating", stored.id);
  const decision = decide(stored.assessment);
  if (!(await commitDecision(db, stored, decision))) return false;
  if (decision.toStatus === "done" || decision.toStatus === "cancelled")
    rmSync(home.variables(facts.issue.id), { force: true });
  changes.state(facts.issue.id);
  return true;
}
