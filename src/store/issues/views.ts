// The read models behind the API.

import { type Assessment, type Decision, isTerminal } from "../../protocol/authority.ts";
import { CONTROL_PLANE_SOURCE } from "../../protocol/port-rules.ts";
import {
  branchOf,
  type IssueRow,
  type IssueSummary,
  type IssueView,
  type LivePath,
  type RunView,
  type Usage,
} from "../../protocol/views.ts";
import { loadFinalizationView } from "../decisions/decision-views.ts";
import { latestDecision, loadAssessment } from "../decisions/decisions.ts";
import type { Completion } from "../decisions/finalizations.ts";
import { listInteractions, toInteractionView } from "../people/interactions.ts";
import { findIssue, readTogether } from "../rows.ts";
import { listRuns } from "../runs/runs.ts";
import { type Db, fromJson, type Row } from "../tables.ts";
import { latestContract } from "./contracts.ts";
import { listBlockers } from "./dependencies.ts";
import { livePaths } from "./live-paths.ts";
import { listWorkProducts } from "./work-products.ts";

const LISTED = ["id", "key", "title", "status", "basis", "harness", "created_at", "updated_at"] as const;

function toRow(issue: Pick<Row<"issues">, (typeof LISTED)[number]>, paths: Map<string, LivePath>): IssueRow {
  const { id, key, title, status, basis, harness, created_at: createdAt, updated_at: updatedAt } = issue;
  return { id, key, title, status, basis, harness, path: paths.get(id) ?? null, createdAt, updatedAt };
}

/** A page, newest first, or the one issue that is named if it is the company's. */
export function listIssues(
  db: Db,
  companyId: string,
  which: { limit: number; offset: number } | string,
): Promise<IssueRow[]> {
  return readTogether(db, async (tx) => {
    const all = tx.selectFrom("issues").select(LISTED).where("company_id", "=", companyId);
    const isOne = typeof which === "string";
    const chosen = isOne
      ? all.where("id", "=", which)
      : all.orderBy("created_at", "desc").limit(which.limit).offset(which.offset);
    const issues = await chosen.execute();
    if (issues.length === 0) return [];
    const paths = await (isOne ? livePaths(tx, "issue_id", which) : livePaths(tx, "company_id", companyId));
    return issues.map((issue) => toRow(issue, paths));
  });
}

export function toRunView(run: Row<"runs">): RunView {
  const { id, number, wake, status } = run;
  return {
    id,
    issueId: run.issue_id,
    number,
    wake,
    agentId: run.agent_id,
    mode: run.runtime_mode,
    status,
    failure: fromJson(run.failure_json),
    startedAt: run.created_at,
    endedAt: run.ended_at,
  };
}

function totalUsage(runs: Row<"runs">[]): Usage {
  const sum = (value: (run: Row<"runs">) => number): number => runs.reduce((total, run) => total + value(run), 0);
  // One run of unknown cost makes the total unknown.
  const spending = runs.filter((run) => run.cost_usd !== null || run.input_tokens + run.output_tokens > 0);
  const isPriced = spending.length > 0 && spending.every((run) => run.cost_usd !== null);
  return {
    inputTokens: sum((run) => run.input_tokens + run.cache_write_tokens),
    outputTokens: sum((run) => run.output_tokens),
    costUsd: isPriced ? sum((run) => run.cost_usd ?? 0) : null,
  };
}

type Decided = Row<"status_decisions"> & { assessment: Assessment };

/** The last decision, unless a later run has made it history. */
async function standingDecision(tx: Db, issue: Row<"issues">, runId: string | null): Promise<Decided | undefined> {
  if (issue.checkout_run_id) return undefined;
  const row = await latestDecision(tx, issue.id);
  if (row?.run_id !== runId || row.reason_code === "cancellation_turn_only") return undefined;
  return { ...row, assessment: await loadAssessment(tx, row.assessment_id) };
}

async function summarize(
  tx: Db,
  issue: Row<"issues">,
  runs: Row<"runs">[],
  decided: Decided | undefined,
): Promise<IssueSummary> {
  const run = runs.at(-1);
  const finalization = await tx
    .selectFrom("native_run_finalizations as finalization")
    .leftJoin("native_run_results as result", "result.id", "finalization.result_id")
    .select(["phase", "result_id", "workspace_status", "canonical_sha256"])
    .where("finalization.run_id", "=", run?.id ?? "")
    .executeTakeFirst();
  const sources = await tx
    .selectFrom("event_sources")
    .selectAll()
    .where("run_id", "=", run?.id ?? "")
    .orderBy("created_at")
    .execute();
  const own = sources.find((source) => source.source_instance_id === CONTROL_PLANE_SOURCE);
  const nextEventSeq = run?.next_event_seq ?? 1;
  return {
    issueId: issue.id,
    key: issue.key,
    runId: run?.id ?? null,
    attempts: runs.filter(({ wake }) => wake === "start" || wake === "repair" || wake === "resume").length,
    branch: issue.published_commit && branchOf(issue.key),
    commit: issue.head_commit,
    basis: issue.basis,
    holds: decided?.assessment.holds ?? [],
    usage: totalUsage(runs),
    resolvedMode: run?.runtime_mode ?? null,
    runtimeModeResolverVersion: run?.runtime_mode_resolver_version ?? null,
    runStatus: run?.status ?? null,
    reportedWorkDisposition: decided?.assessment.disposition ?? null,
    nativeResultId: finalization?.result_id ?? null,
    nativeResultSha256: finalization?.canonical_sha256 ?? null,
    finalizationPhase: finalization?.phase ?? null,
    assessmentId: decided?.assessment_id ?? null,
    decisionId: decided?.id ?? null,
    authoritativeDecision: decided?.reason_code ?? null,
    issueStatusBefore: decided?.from_status ?? null,
    issueStatusAfter: issue.status,
    statusVersionBefore: decided?.status_version_before ?? null,
    statusVersionAfter: issue.status_version,
    nativeEventCount: run?.runtime_mode === "legacy" ? 0 : nextEventSeq - 1,
    highestContiguousSourceSeq: sources.findLast((source) => source !== own)?.contiguous_seq ?? 0,
    nextEventSeq,
    workspaceFinalizeStatus: finalization?.workspace_status ?? null,
    legacyAdapterInvocationCount: runs.filter((each) => each.runtime_mode !== "native").length,
  };
}

export function loadIssueView(db: Db, companyId: string, name: string): Promise<IssueView> {
  return readTogether(db, async (tx) => {
    const issue = await findIssue(tx, companyId, name);
    const runs = await listRuns(tx, issue.id);
    const latest = runs.at(-1);
    const decided = await standingDecision(tx, issue, latest?.id ?? null);
    const run = decided?.assessment.run;
    return {
      ...toRow(issue, await livePaths(tx, "issue_id", issue.id)),
      spec: JSON.parse(issue.spec_json),
      summary: await summarize(tx, issue, runs, decided),
      runs: runs.map(toRunView),
      native: Boolean(await latestContract(tx, issue.id)),
      oneShotProof: fromJson<Completion>(latest?.one_shot_json)?.proof ?? null,
      finalization: latest?.runtime_mode === "native" ? await loadFinalizationView(tx, latest) : null,
      waitsFor: (await listBlockers(tx, issue.id)).filter(({ status }) => !isTerminal(status)).map(({ key }) => key),
      interactions: (await listInteractions(tx, issue.id))
        .filter(({ state }) => state === "pending")
        .map(toInteractionView),
      workProducts: await listWorkProducts(tx, issue.id),
      verdict: decided
        ? {
            runId: run?.id ?? null,
            reasonCode: decided.reason_code,
            toStatus: (JSON.parse(decided.decision_json) as Decision).toStatus,
            isApplied: decided.application_state !== "proposed",
            gaps: decided.assessment.gaps.map(({ description }) => description),
            turnState: run?.turnState ?? null,
            claim: run?.result ?? null,
            criteria: decided.assessment.criteria,
            proof: run?.proof ?? null,
          }
        : null,
    };
  });
}
