// The committer. Its callers hold the run's row and the issue's, in one transaction.
import { sql } from "kysely";
import type { Assessment, Decision } from "../../protocol/authority.ts";
import { canonicalJson, digest, sha256 } from "../../protocol/canonical.ts";
import { logActivity } from "../issues/activity.ts";
import { ownerOf } from "../rows.ts";
import { appendControlEvents } from "../runs/allocator.ts";
import type { Db, Row } from "../tables.ts";
import { type MoveOptions, moveIssue } from "./effects.ts";

export interface StoredAssessment {
  id: string;
  inputDigest: string;
  assessment: Assessment;
}

const runIdOf = ({ issue, run }: Assessment): string | null => issue.checkoutRunId ?? run?.id ?? null;

export function latestDecision(db: Db, issueId: string): Promise<Row<"status_decisions"> | undefined> {
  const decisions = db.selectFrom("status_decisions").selectAll().where("issue_id", "=", issueId);
  return decisions.orderBy("decision_version", "desc").limit(1).executeTakeFirst();
}

export async function loadAssessment(db: Db, id: string): Promise<Assessment> {
  const assessments = db.selectFrom("work_assessments").select("assessment_json");
  return JSON.parse((await assessments.where("id", "=", id).executeTakeFirstOrThrow()).assessment_json);
}

/** Stores an assessment, or finds the equal one that is already there. */
export async function storeAssessment(
  tx: Db,
  issue: Row<"issues">,
  assessment: Assessment,
  supersedes: string | null,
): Promise<StoredAssessment> {
  const json = canonicalJson(assessment);
  const inputDigest = await sha256(json);
  const stored = tx.selectFrom("work_assessments").select("id").where("issue_id", "=", issue.id);
  const equal = await stored.where("input_digest", "=", inputDigest).executeTakeFirst();
  if (equal) return { id: equal.id, inputDigest, assessment };
  const id = crypto.randomUUID();
  await tx
    .insertInto("work_assessments")
    .values({
      ...ownerOf(issue),
      id,
      run_id: runIdOf(assessment),
      assessment_json: json,
      input_digest: inputDigest,
      supersedes_assessment_id: supersedes,
    })
    .execute();
  return { id, inputDigest, assessment };
}

async function supersede(tx: Db, issue: Row<"issues">, decisionId: string): Promise<void> {
  const decisions = tx.updateTable("status_decisions").set({ application_state: "superseded" });
  await decisions.where("id", "=", decisionId).execute();
  const effects = tx.updateTable("status_decision_effects").set({ delivery_state: "cancelled" });
  await effects.where("decision_id", "=", decisionId).where("delivery_state", "=", "pending").execute();
  await logActivity(tx, ownerOf(issue), "bulldog", "status_decision.superseded", { decisionId });
}

async function recordDecision(
  tx: Db,
  issue: Row<"issues">,
  { id: assessment_id, inputDigest, assessment }: StoredAssessment,
  decision: Decision,
  isApplied: boolean,
): Promise<Row<"status_decisions">> {
  const { trigger, contract } = assessment;
  const { toStatus, reasonCode } = decision;
  const supersedes = toStatus && trigger.kind !== "runner_finalizer" ? issue.last_status_decision_id : null;
  const row: Row<"status_decisions"> = {
    ...ownerOf(issue),
    id: crypto.randomUUID(),
    run_id: runIdOf(assessment),
    assessment_id,
    decision_version: ((await latestDecision(tx, issue.id))?.decision_version ?? 0) + 1,
    from_status: issue.status,
    to_status: toStatus ?? issue.status,
    status_version_before: issue.status_version,
    reason_code: reasonCode,
    decision_json: canonicalJson(decision),
    decision_digest: await digest([inputDigest, contract.policyVersion, issue.status, decision]),
    supersedes_decision_id: supersedes,
    application_state: isApplied ? "applied" : "proposed",
  };
  await tx.insertInto("status_decisions").values(row).execute();
  if (supersedes) await supersede(tx, issue, supersedes);
  const actor = trigger.kind === "board_user" || trigger.kind === "interaction" ? "board" : "bulldog";
  const told = { decisionId: row.id, reasonCode, fromStatus: row.from_status, toStatus: row.to_status };
  await logActivity(tx, row, actor, `status_decision.${isApplied ? "committed" : "proposed"}`, told);
  if (row.run_id) {
    await appendControlEvents(tx, row.run_id, [
      { eventType: "work.assessment.recorded", payload: { assessmentId: assessment_id } },
      { eventType: `issue.status.decision.${isApplied ? "applied" : "recorded"}`, payload: told },
    ]);
  }
  return row;
}

/** Records what the arbiter would have done. Nothing follows from it, then or later. */
export async function proposeDecision(
  tx: Db,
  issue: Row<"issues">,
  stored: StoredAssessment,
  decision: Decision,
): Promise<string> {
  return (await recordDecision(tx, issue, stored, decision, false)).id;
}

export function moveOptions(assessment: Assessment): MoveOptions {
  const { trigger, basis, run, budget } = assessment;
  return {
    runId: runIdOf(assessment),
    basis: "status" in trigger ? "reviewed" : basis,
    failureCode:
      (run?.workspaceFailure ?? run?.failure ?? run?.rejection)?.code ??
      (budget.spent || budget.tokens <= 0 ? "issue_budget_spent" : undefined),
    keepsCheckout: trigger.kind !== "runner_finalizer",
  };
}

/** Writes a decision, the issue's status, its live path and the effect ledger, and returns the decision's id. */
export async function applyDecision(
  tx: Db,
  issue: Row<"issues">,
  stored: StoredAssessment,
  decision: Decision,
  delegate: MoveOptions["delegate"],
): Promise<string> {
  const { id, decision_digest } = await recordDecision(tx, issue, stored, decision, true);
  const targets = await moveIssue(tx, issue, decision, { ...moveOptions(stored.assessment), delegate });
  await tx.updateTable("issues").set({ last_status_decision_id: id }).where("id", "=", issue.id).execute();
  const ledger = decision.effects.map(({ kind }, ordinal) => ({
    ...ownerOf(issue),
    decision_id: id,
    ordinal,
    effect_kind: kind,
    target_id: targets[ordinal] as string,
    idempotency_key: `${decision_digest}:${kind}:${ordinal}`,
    delivery_state: "pending" as const,
  }));
  if (ledger.length > 0) await tx.insertInto("status_decision_effects").values(ledger).execute();
  return id;
}

export async function undeliveredIssues(db: Db): Promise<string[]> {
  const effects = db.selectFrom("status_decision_effects").select("issue_id").distinct();
  return (await effects.where("delivery_state", "=", sql.lit("pending")).execute()).map(({ issue_id }) => issue_id);
}

export async function markDelivered(tx: Db, issueId: string): Promise<void> {
  await tx
    .updateTable("status_decision_effects")
    .set({ delivery_state: "delivered", attempts: sql`attempts + 1` })
    .where("issue_id", "=", issueId)
    .where("delivery_state", "=", sql.lit("pending"))
    .execute();
}
