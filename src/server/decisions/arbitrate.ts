// The one way in which an issue's status changes: under its lock, on fresh facts, by the arbiter.
import { rmSync } from "node:fs";
import { decide } from "../../authority/arbiter.ts";
import { assess } from "../../authority/assess.ts";
import { asksTheSame, buildContract } from "../../authority/contract.ts";
import { type Assessment, type Facts, isTerminal, type Trigger } from "../../protocol/authority.ts";
import { canonicalJson } from "../../protocol/canonical.ts";
import type { Contract } from "../../protocol/contract.ts";
import { BulldogError } from "../../protocol/errors.ts";
import {
  applyDecision,
  latestDecision,
  loadAssessment,
  markDelivered,
  moveOptions,
  storeAssessment,
} from "../../store/decisions/decisions.ts";
import { moveIssue } from "../../store/decisions/effects.ts";
import { loadFacts, type Standard } from "../../store/decisions/facts.ts";
import { findFinalization } from "../../store/decisions/finalizations.ts";
import { latestContract, loadContract } from "../../store/issues/contracts.ts";
import { queuedWake } from "../../store/issues/waits.ts";
import { latestRunId, lockIssue, lockRun } from "../../store/rows.ts";
import type { Db, Row } from "../../store/tables.ts";
import type { Context } from "../context.ts";
import { consult } from "../issues/children.ts";

/** An issue and its latest run, both locked. `db` is the transaction. */
export interface Held extends Context {
  issue: Row<"issues">;
  run: Row<"runs"> | undefined;
}

/** Runs `work` in one transaction that holds the issue. */
export async function holding<T>(context: Context, issueId: string, work: (held: Held) => Promise<T>): Promise<T> {
  for (;;) {
    const done = await context.db.transaction().execute(async (db) => {
      const runId = await latestRunId(db, issueId);
      const run = runId ? await lockRun(db, runId) : undefined;
      const issue = await lockIssue(db, issueId);
      // A run that started meanwhile must be locked before the issue is, so begin again.
      if (issue.checkout_run_id && issue.checkout_run_id !== runId) return undefined;
      return { value: await work({ ...context, db, issue, run }) };
    });
    if (done) return done.value;
  }
}

/** Tells of what was committed, and marks its effects delivered. After a crash the reconciler does it again. */
export async function publish({ db, home, changes }: Context, issueId: string): Promise<void> {
  changes.state(issueId);
  await db.transaction().execute(async (tx) => {
    if (isTerminal((await lockIssue(tx, issueId)).status)) rmSync(home.variables(issueId), { force: true });
    await markDelivered(tx, issueId);
  });
}

/** Changes an issue under its lock, then publishes the change. */
export async function intervene<T>(context: Context, issueId: string, work: (held: Held) => Promise<T>): Promise<T> {
  const value = await holding(context, issueId, work);
  await publish(context, issueId);
  return value;
}

/** A run is finalized under the revision that it started with. Every later trigger uses the current one. */
async function standardFor({ db, issue, run }: Held, trigger: Trigger): Promise<Standard> {
  const latest = await latestContract(db, issue.id);
  const current: Contract = latest
    ? JSON.parse(latest.contract_json)
    : buildContract(issue.id, JSON.parse(issue.spec_json));
  const pinnedId = trigger.kind === "runner_finalizer" && run?.contract_id !== latest?.id && run?.contract_id;
  const contract = pinnedId ? await loadContract(db, pinnedId) : current;
  const isContractStale = contract !== current && !asksTheSame(contract, current);
  // Verdicts are given on the current revision, so a pinned one that asks the same takes its number.
  return {
    contract: isContractStale ? current : { ...contract, revision: current.revision },
    isContractStale,
    isNative: Boolean(latest),
  };
}

export async function factsFor(held: Held, trigger: Trigger): Promise<Facts> {
  return loadFacts(held.db, held.issue, await standardFor(held, trigger));
}

/** Asking twice for a reassessment, with nothing new between, gives one decision. */
async function isRepeat(db: Db, earlierId: string, assessment: Assessment): Promise<boolean> {
  if (!("action" in assessment.trigger) || assessment.trigger.action !== "reassess") return false;
  const earlier = await loadAssessment(db, earlierId);
  return canonicalJson({ ...earlier, issue: assessment.issue }) === canonicalJson(assessment);
}

/** Decides what follows from a trigger other than a run's end, and applies it. */
export async function arbitrate(held: Held, trigger: Trigger): Promise<void> {
  const { db, issue } = held;
  const assessment = assess(await factsFor(held, trigger), trigger);
  const decision = decide(assessment);
  if (!assessment.issue.isNative) return void (await moveIssue(db, issue, decision, moveOptions(assessment)));
  const earlier = await latestDecision(db, issue.id);
  if (earlier && (await isRepeat(db, earlier.assessment_id, assessment))) return;
  const stored = await storeAssessment(db, issue, assessment, earlier?.assessment_id ?? null);
  await applyDecision(db, issue, stored, decision, consult.bind(null, held));
}

/** True if no run holds the issue or is about to, and it has not been closed or put aside. */
export async function isWaiting({ db, issue }: Held): Promise<boolean> {
  if (issue.checkout_run_id || isTerminal(issue.status) || issue.status === "backlog") return false;
  return !(await queuedWake(db, issue.id));
}

export async function hasResult({ db, run }: Held): Promise<boolean> {
  return Boolean(run && (await findFinalization(db, run.id)));
}

/** True while the run's processes may still be at work. */
export async function isLive(held: Held): Promise<boolean> {
  return held.run?.status === "running" && !(await hasResult(held));
}

export function refuse({ key, status }: Row<"issues">, advice: string): never {
  throw new BulldogError("wrong_state", `Issue ${key} is ${status.replace("_", " ")}. ${advice}`);
}
