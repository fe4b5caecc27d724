// The end of a one-shot run. It takes no part in status authority: no result, assessment or decision is written.
import { sql } from "kysely";
import { type Effect, isTerminal, type Move } from "../../protocol/authority.ts";
import { BOARD } from "../../protocol/contract.ts";
import type { Failure } from "../../protocol/errors.ts";
import { moveIssue } from "../decisions/effects.ts";
import { type Completion, endRun, keepWork, type WorkspaceOutcome } from "../decisions/finalizations.ts";
import { lockIssue, lockRun } from "../rows.ts";
import { type Db, fromJson, type Row } from "../tables.ts";

export function completedOneShots(db: Db): Promise<Row<"runs">[]> {
  const running = db.selectFrom("runs").selectAll().where("status", "=", sql.lit("running"));
  return running.where("one_shot_json", "is not", null).execute();
}

function pathAfter(run: Row<"runs">, status: Row<"runs">["status"], failure: Failure | null): Effect {
  if (status === "succeeded") return { kind: "bind_reviewer", owner: BOARD, reason: "one_shot" };
  if (!failure || status === "cancelled")
    return { kind: "release_run_resources", owner: BOARD, reason: "The run was cancelled." };
  const message = fromJson<string>(run.message_json);
  if (failure.code === "runner_stopped") return { kind: "schedule_retry", wake: "restart", message };
  if (failure.code === "daily_budget_spent") return { kind: "schedule_retry", wake: "held", message };
  return { kind: "record_finalization_error", owner: BOARD, reason: failure.message };
}

function moveAfter(issue: Row<"issues">, run: Row<"runs">, path: Effect): Move {
  if (run.cancel_scope === "issue" && !isTerminal(issue.status)) return { toStatus: "cancelled", effects: [] };
  // Any other status is one that a person wrote during the run, and it stands.
  if (issue.status !== "in_progress" && issue.status !== "todo")
    return { toStatus: null, effects: [], keepsPaths: true };
  return { toStatus: path.kind === "bind_reviewer" ? "in_review" : null, effects: [path] };
}

/** Ends the run, frees its issue and names who acts next, all at once. Doing so twice changes nothing. */
export function closeOneShot(db: Db, runId: string, workspace: WorkspaceOutcome): Promise<void> {
  return db.transaction().execute(async (tx) => {
    const run = await lockRun(tx, runId);
    const completion = fromJson<Completion>(run?.one_shot_json);
    if (run?.status !== "running" || !completion) return;
    const issue = await lockIssue(tx, run.issue_id);
    const failure = workspace.failure ?? completion.failure ?? null;
    const status = run.cancel_scope ? "cancelled" : failure ? "failed" : completion.terminal.runTerminalState;
    await keepWork(tx, { run_id: run.id, issue_id: issue.id }, workspace);
    await endRun(tx, run.id, status, failure);
    await moveIssue(tx, issue, moveAfter(issue, run, pathAfter(run, status, failure)), { failureCode: failure?.code });
  });
}
