// Gathers everything that a decision on an issue may rest on. The caller holds the issue's row.
import type { Facts, InteractionFact, RunFacts } from "../../protocol/authority.ts";
import type { Contract } from "../../protocol/contract.ts";
import type { IssueSpec } from "../../protocol/issue.ts";
import type { PrpEvent } from "../../protocol/prp/event.ts";
import { budgetLeft } from "../dispatch/budget.ts";
import { listBlockers, wasRead } from "../issues/dependencies.ts";
import { listWorkProducts } from "../issues/work-products.ts";
import { listMessages } from "../people/inbox.ts";
import { toInteractionView } from "../people/interactions.ts";
import { listRuns } from "../runs/runs.ts";
import { type Db, fromJson, type Row } from "../tables.ts";
import { listRequests, toAttentionFact } from "./attention.ts";
import type { Completion } from "./finalizations.ts";

const MAX_CITED_EVENTS = 200;

async function runFacts(tx: Db, run: Row<"runs">): Promise<RunFacts | null> {
  const row = await tx
    .selectFrom("native_run_finalizations as finalization")
    .leftJoin("native_run_results as result", "result.id", "finalization.result_id")
    .select(["phase", "completion_json", "failure_json", "workspace_failure_json", "result_json", "rejection_json"])
    .select(({ selectFrom }) =>
      selectFrom("status_decisions")
        .select("status_decisions.id")
        .where("status_decisions.issue_id", "=", run.issue_id)
        .where("status_decisions.run_id", "=", run.id)
        .where("reason_code", "=", "board_status_write")
        .limit(1)
        .as("overruled_by"),
    )
    .where("finalization.run_id", "=", run.id)
    .executeTakeFirst();
  if (!row) return null;
  const { terminal, failure, proof }: Completion = JSON.parse(row.completion_json);
  const rejection = fromJson<RunFacts["rejection"]>(row.rejection_json);
  return {
    id: run.id,
    message: fromJson(run.message_json),
    turnState: terminal.turnTerminalState,
    runState: terminal.runTerminalState,
    cancelScope: run.cancel_scope,
    failure: failure ?? null,
    workspaceFailure: fromJson(row.phase === "terminal_failure" ? row.failure_json : row.workspace_failure_json),
    result: rejection?.code === "native_input_invalid" ? null : fromJson(row.result_json),
    rejection,
    proof: proof ?? null,
    isOverruled: row.overruled_by !== null,
  };
}

/** An event is a check only if the proof that the runner sealed holds the same receipt for the result. */
async function citedEvents(tx: Db, run: RunFacts | null): Promise<Facts["citedEvents"]> {
  const references = [
    ...(run?.result?.completionClaim.criteria.flatMap(({ evidenceRefs }) => evidenceRefs) ?? []),
    ...(run?.result?.verification.map(({ artifactRef }) => artifactRef ?? "") ?? []),
  ];
  const numbers = [...new Set(references.flatMap((each) => /^event:(\d{1,15})$/.exec(each)?.[1] ?? []))].map(Number);
  if (!run || numbers.length === 0) return [];
  const events = tx.selectFrom("run_events").select(["seq", "event_json"]).where("run_id", "=", run.id);
  const rows = await events.where("seq", "in", numbers.slice(0, MAX_CITED_EVENTS)).orderBy("seq").execute();
  return rows.map(({ seq, event_json }) => {
    const { kind, receipt: told } = (JSON.parse(event_json) as PrpEvent).payload;
    const { command, round } = Object(kind === "check" && told);
    const sealed = run.proof?.receipts.find((each) => each.command === command && each.round === round);
    return { seq, receipt: sealed?.round === "result" ? sealed : null };
  });
}

async function interactionFacts(tx: Db, issueId: string): Promise<InteractionFact[]> {
  const rows = await tx
    .selectFrom("interactions")
    .leftJoin("wakes", "wakes.id", "interactions.read_by")
    .selectAll("interactions")
    .select("wakes.state as wake")
    .where("interactions.issue_id", "=", issueId)
    .orderBy("interactions.created_at")
    .orderBy("interactions.id")
    .execute();
  return rows.map((row) => ({
    ...toInteractionView(row),
    revision: row.revision,
    isRead: wasRead(row.read_by, row.wake),
  }));
}

/** The contract to judge by. An issue that is not native has none stored. */
export interface Standard extends Pick<Facts, "isContractStale"> {
  contract: Contract;
  isNative: boolean;
}

export async function loadFacts(tx: Db, issue: Row<"issues">, { isNative, ...standard }: Standard): Promise<Facts> {
  const runs = await listRuns(tx, issue.id);
  const latest = runs.at(-1);
  const run = latest ? await runFacts(tx, latest) : null;
  const spec: IssueSpec = JSON.parse(issue.spec_json);
  const requests = await listRequests(tx, issue.id);
  return {
    ...standard,
    issue: {
      id: issue.id,
      status: issue.status,
      statusVersion: issue.status_version,
      lastDecisionId: issue.last_status_decision_id,
      checkoutRunId: issue.checkout_run_id,
      hasRun: runs.length > 0,
      isNative,
    },
    run,
    budget: budgetLeft(spec.limits, runs),
    interactions: await interactionFacts(tx, issue.id),
    attention: requests.filter(({ run_id, state }) => run_id === run?.id || state === "routed").map(toAttentionFact),
    blockers: await listBlockers(tx, issue.id),
    workProducts: await listWorkProducts(tx, issue.id),
    citedEvents: await citedEvents(tx, run),
    unreadInput: (await listMessages(tx, issue.id, "queued")).length > 0,
  };
}
