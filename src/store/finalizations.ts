import { sql } from "kysely";
import type { Facts, FinalizationPhase, RunFacts } from "../protocol/authority.ts";
import type { Failure } from "../protocol/errors.ts";
import type { IssueSpec } from "../protocol/issue.ts";
import type { CompleteRunInput } from "../protocol/port.ts";
import type { Proof } from "../protocol/proof.ts";
import { budgetLeft } from "./budget.ts";
import { currentContract } from "./issues.ts";
import { readTogether } from "./rows.ts";
import { listRuns } from "./runs.ts";
import { type Db, fromJson, type Row } from "./tables.ts";

export type Finalization = Row<"native_run_finalizations">;
export type Completion = Pick<CompleteRunInput, "terminal" | "failure" | "proof">;

export function openFinalizations(db: Db): Promise<Finalization[]> {
  return db.selectFrom("native_run_finalizations").selectAll().where("phase", "<>", sql.lit("committed")).execute();
}

export async function enterPhase(
  db: Db,
  runId: string,
  phase: FinalizationPhase,
  assessmentId?: string,
): Promise<void> {
  await db
    .updateTable("native_run_finalizations")
    .set({ phase, assessment_id: assessmentId })
    .where("run_id", "=", runId)
    .where("phase", "<>", "committed")
    .execute();
}

export interface WorkspaceOutcome {
  proof: Proof | undefined;
  isPublished: boolean;
  failure: Failure | null;
}

/** Records what became of a run's work, which makes the run ready to be assessed. */
export function settleWorkspace(
  db: Db,
  { run_id, issue_id }: Finalization,
  { proof, isPublished, failure }: WorkspaceOutcome,
): Promise<void> {
  const baseline = proof?.receipts.filter(({ round }) => round === "base") ?? [];
  const isSound = baseline.length > 0 && baseline.every(({ status }) => status !== "unavailable");
  return db.transaction().execute(async (tx) => {
    await tx
      .updateTable("native_run_finalizations")
      .set({
        phase: "ready_for_assessment",
        workspace_status: proof && !failure ? "succeeded" : "failed",
        workspace_failure_json: JSON.stringify(failure),
      })
      .where("run_id", "=", run_id)
      .execute();
    if (!proof) return;
    await tx
      .updateTable("issues")
      .set({
        head_commit: proof.commit,
        ...(isPublished && { published_commit: proof.commit }),
        ...(isSound && { baseline_json: JSON.stringify(baseline) }),
      })
      .where("id", "=", issue_id)
      .execute();
  });
}

async function runFacts(tx: Db, run: Row<"runs">): Promise<RunFacts | null> {
  const row = await tx
    .selectFrom("native_run_finalizations as finalization")
    .leftJoin("native_run_results as result", "result.id", "finalization.result_id")
    .select(["completion_json", "workspace_failure_json", "result_json"])
    .where("finalization.run_id", "=", run.id)
    .executeTakeFirst();
  if (!row) return null;
  const { terminal, failure, proof }: Completion = JSON.parse(row.completion_json);
  return {
    id: run.id,
    message: fromJson(run.message_json),
    turnState: terminal.turnTerminalState,
    runState: terminal.runTerminalState,
    cancelScope: run.cancel_scope,
    failure: failure ?? null,
    workspaceFailure: fromJson(row.workspace_failure_json),
    result: fromJson(row.result_json),
    proof: proof ?? null,
  };
}

export function loadFacts(db: Db, issueId: string): Promise<Facts> {
  return readTogether(db, async (tx) => {
    const issue = await tx.selectFrom("issues").selectAll().where("id", "=", issueId).executeTakeFirstOrThrow();
    const runs = await listRuns(tx, issueId);
    const latest = runs.at(-1);
    const spec: IssueSpec = JSON.parse(issue.spec_json);
    return {
      issue: {
        id: issue.id,
        status: issue.status,
        statusVersion: issue.status_version,
        lastDecisionId: issue.last_status_decision_id,
        checkoutRunId: issue.checkout_run_id,
      },
      contract: JSON.parse((await currentContract(tx, issueId)).contract_json),
      run: latest ? await runFacts(tx, latest) : null,
      budget: budgetLeft(spec.limits, runs),
    };
  });
}
