// The coordinator: one row for each completed run, which says how far its finalization has come.
import { sql } from "kysely";
import { type FinalizationPhase, isTerminal, type RunFacts } from "../../protocol/authority.ts";
import { BOARD } from "../../protocol/contract.ts";
import type { Failure } from "../../protocol/errors.ts";
import type { CompleteRunInput } from "../../protocol/port.ts";
import type { Proof } from "../../protocol/proof.ts";
import { logActivity } from "../issues/activity.ts";
import { openWait } from "../issues/waits.ts";
import { lockIssue, lockRun, ownedBy } from "../rows.ts";
import { type Db, fromNow, now, type Row } from "../tables.ts";
import { moveIssue } from "./effects.ts";

export const MAX_ATTEMPTS = 3;
const RETRY_MS = 30_000;
const LEASE_MS = 300_000;
export const IS_OPEN = sql<boolean>`phase NOT IN ('committed', 'terminal_failure')`;

export type Finalization = Row<"native_run_finalizations">;
export type Completion = Pick<CompleteRunInput, "terminal" | "failure" | "proof">;

export function findFinalization(db: Db, runId: string): Promise<Finalization | undefined> {
  return db.selectFrom("native_run_finalizations").selectAll().where("run_id", "=", runId).executeTakeFirst();
}

export function openFinalizations(db: Db): Promise<Pick<Finalization, "run_id" | "next_attempt_at">[]> {
  return db.selectFrom("native_run_finalizations").select(["run_id", "next_attempt_at"]).where(IS_OPEN).execute();
}

/** Claims a finalization that is due, at its first missing step. A server that restarts takes its own lease again. */
export function leaseFinalization(db: Db, runId: string, owner: string): Promise<Finalization | undefined> {
  return db
    .updateTable("native_run_finalizations")
    .set({
      lease_owner: owner,
      lease_expires_at: fromNow(LEASE_MS),
      phase: sql`CASE WHEN workspace_status IS NULL THEN 'workspace_finalizing' ELSE 'ready_for_assessment' END`,
    })
    .where("run_id", "=", runId)
    .where(IS_OPEN)
    .where(sql<boolean>`(lease_owner IS NULL OR lease_owner = ${owner} OR lease_expires_at < ${now()})`)
    .where(sql<boolean>`(next_attempt_at IS NULL OR next_attempt_at <= ${now()})`)
    .returningAll()
    .executeTakeFirst();
}

export async function enterPhase(
  tx: Db,
  runId: string,
  phase: FinalizationPhase,
  fields: Partial<Finalization>,
): Promise<void> {
  await tx
    .updateTable("native_run_finalizations")
    .set({ phase, ...fields })
    .where("run_id", "=", runId)
    .where(IS_OPEN)
    .execute();
}

export interface WorkspaceOutcome {
  proof: Proof | undefined;
  isPublished: boolean;
  failure: Failure | null;
}

/** Moves the issue's head to a run's saved work, if the run still holds the issue. */
export async function keepWork(
  tx: Db,
  { run_id, issue_id }: Pick<Finalization, "run_id" | "issue_id">,
  { proof, isPublished }: WorkspaceOutcome,
): Promise<void> {
  if (!proof) return;
  const baseline = proof.receipts.filter(({ round }) => round === "base");
  const isSound = baseline.length > 0 && baseline.every(({ status }) => status !== "unavailable");
  await tx
    .updateTable("issues")
    .set({
      head_commit: proof.commit,
      ...(isPublished && { published_commit: proof.commit }),
      ...(isSound && { baseline_json: JSON.stringify(baseline) }),
    })
    .where("id", "=", issue_id)
    .where("checkout_run_id", "=", run_id)
    .execute();
}

/** Records what became of a run's work, which makes the run ready to be assessed. */
export function settleWorkspace(db: Db, finalization: Finalization, outcome: WorkspaceOutcome): Promise<void> {
  return db.transaction().execute(async (tx) => {
    await lockRun(tx, finalization.run_id);
    await enterPhase(tx, finalization.run_id, "ready_for_assessment", {
      workspace_status: outcome.proof && !outcome.failure ? "succeeded" : "failed",
      workspace_failure_json: JSON.stringify(outcome.failure),
    });
    await keepWork(tx, finalization, outcome);
  });
}

export async function endRun(
  tx: Db,
  runId: string,
  status: Row<"runs">["status"],
  failure: Failure | null,
): Promise<void> {
  const ended = { status, failure_json: JSON.stringify(failure), ended_at: now() };
  await tx.updateTable("runs").set(ended).where("id", "=", runId).execute();
}

/** The run ends in the same transaction as the outcome on it. `isError` fails a run that its runner thought sound. */
export async function closeRun(tx: Db, run: RunFacts, isError: boolean, decisionId: string | null): Promise<void> {
  const status = run.cancelScope ? "cancelled" : isError && run.runState === "succeeded" ? "failed" : run.runState;
  await endRun(tx, run.id, status, run.workspaceFailure ?? run.failure ?? run.rejection);
  await enterPhase(tx, run.id, "committed", { decision_id: decisionId, failure_json: null, next_attempt_at: null });
}

/**
 * Gives up on a run with no decision: the claim is kept, the status stays, and a person is named. A cancel that
 * was waiting for the run still takes effect. The caller holds the run's row.
 */
export async function abandonRun(
  tx: Db,
  run: Row<"runs">,
  failure: Failure,
  wait: "recovery" | "parked" = "recovery",
): Promise<void> {
  const issue = await lockIssue(tx, run.issue_id);
  if (issue.checkout_run_id !== run.id) return;
  await endRun(tx, run.id, "failed", failure);
  await enterPhase(tx, run.id, "terminal_failure", { failure_json: JSON.stringify(failure), next_attempt_at: null });
  const isOver = isTerminal(issue.status);
  const toStatus = run.cancel_scope === "issue" && !isOver ? "cancelled" : null;
  await moveIssue(tx, issue, { toStatus, effects: [], keepsPaths: !toStatus });
  if (!isOver && !toStatus)
    await openWait(tx, ownedBy(run), wait, { owner: BOARD, reason: failure.message, code: failure.code });
  await logFailure(tx, run, "terminal_failure", failure.code);
}

function logFailure(tx: Db, run: Row<"runs">, phase: FinalizationPhase, code: string): Promise<void> {
  const detail = { runId: run.id, phase, code, effect: "record_finalization_error" };
  return logActivity(tx, run, "bulldog", "native_finalization.updated", detail);
}

/** Notes a step that was rolled back. The run keeps the issue until a retry succeeds or none is left. */
export function failAttempt(db: Db, runId: string, cause: string): Promise<void> {
  return db.transaction().execute(async (tx) => {
    const [run, finalization] = [await lockRun(tx, runId), await findFinalization(tx, runId)];
    if (!run || !finalization || finalization.phase === "committed" || finalization.phase === "terminal_failure")
      return;
    const attempt = finalization.attempt + 1;
    const failure = { code: "side_effect_planning_failed", message: `The run could not be finalized: ${cause}` };
    const retry = { attempt, failure_json: JSON.stringify(failure), next_attempt_at: fromNow(RETRY_MS) };
    await enterPhase(tx, runId, "retryable_failure", { ...retry, lease_owner: null });
    if (attempt >= MAX_ATTEMPTS) return abandonRun(tx, run, { ...failure, code: "finalization_retry_exhausted" });
    await endRun(tx, runId, "failed", failure);
    await logFailure(tx, run, "retryable_failure", failure.code);
  });
}
