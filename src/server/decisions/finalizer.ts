// Takes a completed run to its decision. Each step is stored, so after a crash it resumes at the first one missing.
import { hostname } from "node:os";
import { decide, onlyRepeats } from "../../authority/arbiter.ts";
import { assess } from "../../authority/assess.ts";
import { log } from "../../host/log.ts";
import type { Facts, RunFacts } from "../../protocol/authority.ts";
import { canonicalJson } from "../../protocol/canonical.ts";
import { BOARD } from "../../protocol/contract.ts";
import { toFailure } from "../../protocol/errors.ts";
import { readSettings } from "../../store/company/settings.ts";
import {
  applyDecision,
  proposeDecision,
  type StoredAssessment,
  storeAssessment,
} from "../../store/decisions/decisions.ts";
import { moveIssue } from "../../store/decisions/effects.ts";
import {
  closeRun,
  enterPhase,
  failAttempt,
  findFinalization,
  leaseFinalization,
  settleWorkspace,
} from "../../store/decisions/finalizations.ts";
import { isDataFault } from "../../store/faults.ts";
import { logActivity } from "../../store/issues/activity.ts";
import { openWait } from "../../store/issues/waits.ts";
import { ownerOf } from "../../store/rows.ts";
import { closeOneShot } from "../../store/runs/one-shot.ts";
import type { Row } from "../../store/tables.ts";
import type { Context } from "../context.ts";
import { consult } from "../issues/children.ts";
import { deliver } from "../runs/branch.ts";
import { factsFor, type Held, holding, publish } from "./arbitrate.ts";
import { routeAttention } from "./attention.ts";

const TRIGGER = { kind: "runner_finalizer" } as const;
const OBSERVED = "Bulldog is only observing, so its decision was recorded and not applied.";

interface Assessed extends StoredAssessment {
  facts: Facts;
}

/** Returns nothing if the run no longer holds its issue. */
async function assessRun(held: Held, runId: string): Promise<Assessed | undefined> {
  const { db, issue } = held;
  if (issue.checkout_run_id !== runId) return undefined;
  const earlier = (await findFinalization(db, runId))?.assessment_id ?? null;
  let facts = await factsFor(held, TRIGGER);
  if (!earlier && (await routeAttention(held, facts))) facts = await factsFor(held, TRIGGER);
  const stored = await storeAssessment(db, issue, assess(facts, TRIGGER), earlier);
  await enterPhase(db, runId, "arbitrating", { assessment_id: stored.id });
  return { ...stored, facts };
}

/** Other issues' spending moves the budget all the time, and the gate looks at it again before any run starts. */
const snapshot = (facts: Facts): string => canonicalJson({ ...facts, budget: undefined });

/** Compare and set: writes nothing, and returns false, if anything that was assessed has changed since. */
async function commitRun(held: Held, assessed: Assessed): Promise<boolean> {
  const { db, issue } = held;
  if (snapshot(await factsFor(held, TRIGGER)) !== snapshot(assessed.facts)) return false;
  const run = assessed.facts.run as RunFacts;
  const decision = decide(assessed.assessment);
  const isPersons = Boolean(run.cancelScope) || decision.keepsPaths;
  if (onlyRepeats(assessed.assessment, decision)) {
    await moveIssue(db, issue, { toStatus: null, effects: [] });
    const outcome = { runId: run.id, code: "attention_duplicate_suppressed", effect: "link_canonical_request" };
    await logActivity(db, ownerOf(issue), "bulldog", "native_finalization.updated", outcome);
    await closeRun(db, run, false, null);
  } else if (!isPersons && (await readSettings(db, issue.company_id)).observe) {
    await closeRun(db, run, false, await proposeDecision(db, issue, assessed, decision));
    await moveIssue(db, issue, { toStatus: null, effects: [] });
    await openWait(db, ownerOf(issue), "parked", { owner: BOARD, reason: OBSERVED });
  } else {
    const isError = decision.effects.some(({ kind }) => kind === "record_finalization_error");
    await closeRun(db, run, isError, await applyDecision(db, issue, assessed, decision, consult.bind(null, held)));
  }
  return true;
}

/** Does nothing if the finalization is over, not yet due, or in another server's hands. */
export async function finalize(context: Context, runId: string): Promise<void> {
  const { db, home, isTeam } = context;
  // Replicas share one name: among them the reconciler's claim decides, which lapses soon after its holder dies.
  const finalization = await leaseFinalization(
    db,
    runId,
    isTeam ? "team" : `${hostname()}:${home.file("server.lock")}`,
  );
  if (!finalization) return;
  const { issue_id, phase } = finalization;
  try {
    if (phase === "workspace_finalizing") await settleWorkspace(db, finalization, await deliver(context, finalization));
    for (;;) {
      const assessed = await holding(context, issue_id, (held) => assessRun(held, runId));
      if (!assessed || (await holding(context, issue_id, (held) => commitRun(held, assessed)))) break;
    }
  } catch (error) {
    // An outage of the database is waited out, and uses up no attempt.
    if (!isDataFault(error) && !Object(error).path) throw error;
    log("A run could not be finalized", error, { issueId: issue_id, runId });
    await failAttempt(db, runId, toFailure(error).message);
    if ((await findFinalization(db, runId))?.phase !== "terminal_failure") return publish(context, issue_id);
  }
  context.changes.emit("ended", runId, issue_id);
  await publish(context, issue_id);
}

/** Delivers a completed one-shot run's branch, and hands its issue to a person. */
export async function finishOneShot(context: Context, run: Row<"runs">): Promise<void> {
  const workspace = await deliver(context, { ...run, completion_json: run.one_shot_json as string });
  await closeOneShot(context.db, run.id, workspace);
  context.changes.emit("ended", run.id, run.issue_id);
  await publish(context, run.issue_id);
}
