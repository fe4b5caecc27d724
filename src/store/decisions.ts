import type { Assessment, Decision, RunFacts } from "../protocol/authority.ts";
import { canonicalJson, digest } from "../protocol/canonical.ts";
import { appendControlEvents } from "./allocator.ts";
import { applyEffect } from "./effects.ts";
import { lockIssue, lockRun, ownedBy } from "./rows.ts";
import { type Db, now, type Row } from "./tables.ts";

export interface StoredAssessment {
  id: string;
  inputDigest: string;
  assessment: Assessment;
}

/** Stores an assessment, or finds the equal one that is already there. */
export async function storeAssessment(db: Db, companyId: string, assessment: Assessment): Promise<StoredAssessment> {
  const inputDigest = await digest(assessment);
  const owned = ownedBy({ company_id: companyId, issue_id: assessment.issue.id });
  await db
    .insertInto("work_assessments")
    .values({
      ...owned,
      id: crypto.randomUUID(),
      run_id: assessment.run?.id,
      assessment_json: canonicalJson(assessment),
      input_digest: inputDigest,
    })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  const stored = db
    .selectFrom("work_assessments")
    .select("id")
    .where("issue_id", "=", owned.issue_id)
    .where("input_digest", "=", inputDigest);
  return { id: (await stored.executeTakeFirstOrThrow()).id, inputDigest, assessment };
}

function isCurrent(
  { issue: seen, run: seenRun }: Assessment,
  issue: Row<"issues">,
  run: Row<"runs"> | undefined,
): boolean {
  return (
    issue.status_version === seen.statusVersion &&
    issue.last_status_decision_id === seen.lastDecisionId &&
    issue.checkout_run_id === seen.checkoutRunId &&
    run?.cancel_scope === seenRun?.cancelScope
  );
}

/** The run ends, and its lock is freed, in the same transaction as the decision on it. */
async function closeRun(tx: Db, run: RunFacts, decision: Decision, decisionId: string): Promise<void> {
  const isError =
    run.runState === "succeeded" && decision.effects.some(({ kind }) => kind === "record_finalization_error");
  const status = run.cancelScope ? "cancelled" : isError ? "failed" : run.runState;
  await tx
    .updateTable("runs")
    .set({ status, failure_json: JSON.stringify(run.workspaceFailure ?? run.failure), ended_at: now() })
    .where("id", "=", run.id)
    .execute();
  await tx
    .updateTable("native_run_finalizations")
    .set({ phase: "committed", decision_id: decisionId })
    .where("run_id", "=", run.id)
    .execute();
}

/**
 * Writes a decision, the issue's status, its live path and the effect ledger at once. Returns false, having
 * written nothing, if the issue has moved on since the assessment.
 */
export async function commitDecision(
  db: Db,
  { id: assessmentId, inputDigest, assessment }: StoredAssessment,
  decision: Decision,
): Promise<boolean> {
  const id = crypto.randomUUID();
  const decisionDigest = await digest({ inputDigest, decision });
  const { run, trigger } = assessment;
  const stale = new Error("stale");
  const commit = db.transaction().execute(async (tx) => {
    const runRow = run ? await lockRun(tx, run.id) : undefined;
    const issue = await lockIssue(tx, assessment.issue.id);
    if (!isCurrent(assessment, issue, runRow)) throw stale;
    const owned = ownedBy({ company_id: issue.company_id, issue_id: issue.id });
    const status = decision.toStatus ?? issue.status;
    const last = await tx
      .selectFrom("status_decisions")
      .select("decision_version")
      .where("id", "=", issue.last_status_decision_id ?? "")
      .executeTakeFirst();
    const superseded = trigger.kind === "runner_finalizer" ? null : issue.last_status_decision_id;
    await tx
      .insertInto("status_decisions")
      .values({
        ...owned,
        id,
        assessment_id: assessmentId,
        decision_version: (last?.decision_version ?? 0) + 1,
        from_status: issue.status,
        to_status: status,
        status_version_before: issue.status_version,
        reason_code: decision.reasonCode,
        decision_json: canonicalJson(decision),
        decision_digest: decisionDigest,
        supersedes_decision_id: superseded,
        application_state: "applied",
      })
      .execute();
    if (superseded)
      await tx
        .updateTable("status_decisions")
        .set({ application_state: "superseded" })
        .where("id", "=", superseded)
        .execute();
    const moved = decision.toStatus && {
      status,
      status_version: issue.status_version + 1,
      basis: status === "done" ? assessment.basis : null,
    };
    await tx
      .updateTable("issues")
      .set({ ...moved, last_status_decision_id: id, checkout_run_id: null })
      .where("id", "=", issue.id)
      .execute();
    await tx
      .updateTable("waits")
      .set({ state: "closed" })
      .where("issue_id", "=", issue.id)
      .where("state", "=", "open")
      .execute();
    for (const [ordinal, effect] of decision.effects.entries()) {
      const entry = {
        decision_id: id,
        ordinal,
        effect_kind: effect.kind,
        idempotency_key: `${decisionDigest}:${effect.kind}:${ordinal}`,
      };
      const target_id = await applyEffect(tx, owned, effect);
      await tx
        .insertInto("status_decision_effects")
        .values({ ...owned, ...entry, target_id, delivery_state: "delivered" })
        .execute();
    }
    if (!run) return;
    if (trigger.kind === "runner_finalizer") await closeRun(tx, run, decision, id);
    await appendControlEvents(tx, run.id, [
      { eventType: "work.assessment.recorded", payload: { assessmentId } },
      {
        eventType: "issue.status.decision.applied",
        payload: { decisionId: id, reasonCode: decision.reasonCode, fromStatus: issue.status, toStatus: status },
      },
    ]);
  });
  return commit.then(
    () => true,
    (error) => (error === stale ? false : Promise.reject(error)),
  );
}
