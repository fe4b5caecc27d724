// The read models of status authority. They hold no raw output, digest or stack trace.
import type { AttentionRoute, AttentionState, CanonicalRequest } from "../../protocol/attention.ts";
import { type Assessment, type Decision, type Effect, isTerminal } from "../../protocol/authority.ts";
import { BOARD } from "../../protocol/contract.ts";
import type { AttentionView, DecisionView, FinalizationView, Observation } from "../../protocol/decisions.ts";
import type { Failure } from "../../protocol/errors.ts";
import { disposition } from "../../protocol/prp/result.ts";
import { clip } from "../../protocol/text.ts";
import { openWaits } from "../issues/waits.ts";
import { type Db, escapeId, fromJson, now, type Row } from "../tables.ts";
import { listRequests } from "./attention.ts";
import { type Completion, findFinalization, MAX_ATTEMPTS } from "./finalizations.ts";

const quoted = (summary: unknown): string | null => (typeof summary === "string" ? clip(summary, 1000) : null);

export interface Paging {
  limit: number;
  offset: number;
  runId?: string;
}

function pathOf(effect: Effect): DecisionView["livePaths"] {
  if ("owner" in effect) {
    const kinds = { bind_reviewer: "review", bind_blocker: "blocker", release_run_resources: "parked" } as const;
    return [{ kind: kinds[effect.kind as keyof typeof kinds] ?? "recovery", owner: effect.owner }];
  }
  if ("heldFor" in effect)
    return [{ kind: effect.kind === "bind_blocker" ? "blocker" : "delegated_issue", owner: "agent" }];
  if (effect.kind === "create_interaction") return [{ kind: "interaction", owner: effect.question.owner ?? BOARD }];
  if (effect.kind === "schedule_retry") return [{ kind: "retry", owner: "agent" }];
  const continues = effect.kind === "enqueue_continuation" || effect.kind === "accept_replacement_turn";
  return continues ? [{ kind: "continuation", owner: "agent" }] : [];
}

type Joined = Row<"status_decisions"> & { assessment_json: string; run_status: Row<"runs">["status"] | null };

function toDecisionView(row: Joined, ledger: Row<"status_decision_effects">[]): DecisionView {
  const { run, contract, trigger, issue, interactions, ...assessment }: Assessment = JSON.parse(row.assessment_json);
  const { toStatus, effects, keepsPaths }: Decision = JSON.parse(row.decision_json);
  const isApplied = row.application_state !== "proposed";
  const status = isApplied ? row.to_status : row.from_status;
  const made = effects.flatMap(pathOf);
  const asked = interactions.filter(({ state, policy, gate }) => state === "pending" && (policy !== "none" || gate));
  const paths = made.length > 0 ? made : asked.map(({ owner }) => ({ kind: "interaction" as const, owner }));
  const isHeld = trigger.kind !== "runner_finalizer" && issue.checkoutRunId !== null;
  const needsNone = !isApplied || isTerminal(status) || status === "backlog";
  return {
    id: row.id,
    version: row.decision_version,
    runId: row.run_id,
    createdAt: row.created_at,
    trigger: trigger.kind,
    applicationState: row.application_state,
    reasonCode: row.reason_code,
    fromStatus: row.from_status,
    toStatus,
    axes: {
      turn: run?.turnState ?? null,
      run: row.run_status,
      reportedDisposition: assessment.disposition,
      issueStatus: status,
    },
    claim: quoted(run?.result?.summary),
    contractRevision: contract.revision,
    policyVersion: contract.policyVersion,
    criteria: assessment.criteria,
    holds: assessment.holds,
    effects: effects.map(({ kind }, at) => {
      const entry = ledger.find(({ decision_id, ordinal }) => decision_id === row.id && ordinal === at);
      return { kind, targetId: entry?.target_id ?? null, deliveryState: entry?.delivery_state ?? null };
    }),
    livePaths: needsNone ? [] : paths,
    livePathIntegrity: needsNone ? "not_required" : paths.length > 0 || keepsPaths || isHeld ? "satisfied" : "missing",
    assessmentId: row.assessment_id,
    supersedesDecisionId: row.supersedes_decision_id,
  };
}

function findDecisions(
  db: Db,
  where: { issueId: string; includeSuperseded: boolean } | { companyId: string },
  page: Paging,
): Promise<(Joined & { key: string })[]> {
  let rows = db
    .selectFrom("status_decisions as decision")
    .innerJoin("work_assessments as assessment", "assessment.id", "decision.assessment_id")
    .innerJoin("issues", "issues.id", "decision.issue_id")
    .leftJoin("runs", "runs.id", "decision.run_id")
    .selectAll("decision")
    .select(["assessment_json", "runs.status as run_status", "issues.key"]);
  if ("companyId" in where) {
    rows = rows.where("decision.company_id", "=", where.companyId).where("application_state", "=", "proposed");
    rows = rows.orderBy("decision.created_at", "desc");
  } else {
    rows = rows.where("decision.issue_id", "=", where.issueId);
    if (!where.includeSuperseded) rows = rows.where("application_state", "<>", "superseded");
  }
  if (page.runId !== undefined) rows = rows.where("decision.run_id", "=", escapeId(page.runId));
  return rows.orderBy("decision_version", "desc").limit(page.limit).offset(page.offset).execute();
}

/** Newest first. */
export async function listDecisions(
  db: Db,
  issueId: string,
  page: Paging & { includeSuperseded: boolean },
): Promise<DecisionView[]> {
  const rows = await findDecisions(db, { issueId, includeSuperseded: page.includeSuperseded }, page);
  const ledger = db.selectFrom("status_decision_effects").selectAll();
  const entries = await ledger.where("decision_id", "in", ["", ...rows.map(({ id }) => id)]).execute();
  return rows.map((row) => toDecisionView(row, entries));
}

/** Newest first. */
export async function listObservations(db: Db, companyId: string, page: Paging): Promise<Observation[]> {
  return (await findDecisions(db, { companyId }, page)).map((row) => {
    const status = row.run_status === "succeeded" ? "done" : row.from_status;
    return {
      issueKey: row.key,
      runId: row.run_id,
      decisionId: row.id,
      native: { status: row.to_status, reasonCode: row.reason_code },
      legacy: { status },
      differs: status !== row.to_status,
    };
  });
}

export async function loadFinalizationView(db: Db, run: Row<"runs">): Promise<FinalizationView> {
  const row = await findFinalization(db, run.id);
  const issue = await db.selectFrom("issues").select("status").where("id", "=", run.issue_id).executeTakeFirstOrThrow();
  const results = db
    .selectFrom("native_run_results")
    .select("result_json")
    .where("id", "=", row?.result_id ?? "");
  const report = Object(fromJson((await results.executeTakeFirst())?.result_json));
  const failureCode = fromJson<Failure>(row?.failure_json ?? run.failure_json)?.code ?? null;
  const wait = (await openWaits(db, run.issue_id)).find(({ kind }) => kind === "recovery" || kind === "parked");
  return {
    runId: run.id,
    native: true,
    axes: {
      turn: fromJson<Completion>(row?.completion_json)?.terminal.turnTerminalState ?? null,
      run: run.status,
      reportedDisposition: disposition.safeParse(report.reportedWorkDisposition).data ?? null,
      issueStatus: issue.status,
    },
    claim: quoted(report.summary),
    phase: row?.phase ?? null,
    failureCode,
    attempt: row?.attempt ?? 0,
    maxAttempts: MAX_ATTEMPTS,
    nextAttemptAt: row?.next_attempt_at ?? null,
    recoveryOwner: row?.next_attempt_at ? "bulldog" : (wait?.owner ?? null),
  };
}

export interface AttentionFilter extends Paging {
  id?: string;
  state?: AttentionState;
  route?: AttentionRoute;
}

/** Open requests first, then newest first. A duplicate shows only under the request that it repeats. */
export async function listAttention(db: Db, issueId: string, filter: AttentionFilter): Promise<AttentionView[]> {
  const all = await listRequests(db, issueId);
  const fits = (wanted: string | undefined, value: string | null): boolean => wanted === undefined || wanted === value;
  const rows = all
    .filter(({ id, canonical_id }) => (filter.id === undefined ? !canonical_id : id === filter.id))
    .filter(
      ({ state, route, run_id }) =>
        fits(filter.state, state) && fits(filter.route, route) && fits(filter.runId, run_id),
    )
    .reverse()
    .sort((a, b) => Number(b.state === "routed") - Number(a.state === "routed"))
    .slice(filter.offset, filter.offset + filter.limit);
  const logged = db.selectFrom("attention_request_attempts").selectAll().orderBy("ordinal");
  const attempts = await logged.where("request_id", "in", ["", ...rows.map(({ id }) => id)]).execute();
  return rows.map(({ id, version, state, route, resolver, ...row }) => {
    const { minimumAuthority, question, choices, scope }: CanonicalRequest = JSON.parse(row.request_json);
    return {
      ...{ id, version, state, route, resolver, minimumAuthority, choices, scope },
      class: row.class,
      question: clip(question, 1000),
      runId: row.run_id,
      waitsOn: row.waits_on,
      canRespondInline: state === "routed" && route === "board" && row.waits_on !== null && row.expires_at > now(),
      expiresAt: row.expires_at,
      attempts: attempts
        .filter(({ request_id }) => request_id === id)
        .map(({ route, outcome, code, resolver }) => ({ route, outcome, code, resolver })),
      duplicates: all
        .filter(({ canonical_id }) => canonical_id === id)
        .map((twin) => ({ id: twin.id, runId: twin.run_id, version: twin.version })),
    };
  });
}
