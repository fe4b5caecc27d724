// What is left of one issue's limits.
import type { Budget } from "../../protocol/authority.ts";
import type { Failure } from "../../protocol/errors.ts";
import type { IssueSpec, Limits } from "../../protocol/issue.ts";
import { billableTokens } from "../../protocol/prp/usage.ts";
import { overspent, type Spend, UNPRICED } from "../../protocol/spend.ts";
import { loadIssue } from "../rows.ts";
import type { Db, Row } from "../tables.ts";
import { addUp } from "./usage.ts";

const RUN_RETRIES = 2;
const YIELDS_IN_A_ROW = 10;
const HOLDS = 30;
const HOUR_MS = 3_600_000;

/** The runs from the last one that a wake of this kind started, or all if none did. */
function since(kind: string, runs: Row<"runs">[]): Row<"runs">[] {
  const at = runs.findLastIndex(({ wake }) => wake === kind);
  return runs.slice(Math.max(0, at));
}

function spendOf(run: Row<"runs">): Spend {
  const { input_tokens: inputTokens, output_tokens: outputTokens, cache_write_tokens: cacheWriteTokens } = run;
  const tokens = billableTokens({ inputTokens, outputTokens, cacheWriteTokens });
  return { tokens, costUsd: run.cost_usd, timeMs: run.active_ms };
}

function spendLeft({ maxTokens, maxCostUsd, maxTimeMs, timeoutMs }: Limits, runs: Row<"runs">[]): Spend {
  const used = addUp(since("resume", runs).map(spendOf));
  return {
    tokens: maxTokens - used.tokens,
    costUsd: maxCostUsd === undefined ? null : maxCostUsd - (used.costUsd ?? 0),
    timeMs: (maxTimeMs ?? 8 * Math.max(HOUR_MS, timeoutMs)) - used.timeMs,
  };
}

/** A cost limit cannot bind an agent that gets through a whole run without naming a price. */
function unpriced({ maxCostUsd }: Limits, runs: Row<"runs">[]): Failure | undefined {
  const isBlind = since("resume", runs).some(({ status, cost_usd }) => status === "succeeded" && cost_usd === null);
  return maxCostUsd !== undefined && isBlind ? UNPRICED : undefined;
}

/** What is left, counted from the runs since a person last started the issue. `runs` is oldest first. */
export function budgetLeft(limits: Limits, runs: Row<"runs">[]): Budget {
  const counted = since("resume", runs);
  const woken = (among: Row<"runs">[], kind: string): number => among.filter(({ wake }) => wake === kind).length;
  const left = spendLeft(limits, runs);
  return {
    repairs: limits.attempts - 1 - woken(counted, "repair"),
    retries: RUN_RETRIES - woken(counted, "retry"),
    yields: YIELDS_IN_A_ROW - woken(since("repair", counted), "yield"),
    holds: HOLDS - woken(counted, "held"),
    tokens: left.tokens,
    spent: overspent(left)?.message,
  };
}

export interface Allowance {
  left: Spend;
  /** Why no run may start or go on. */
  spent: Failure | undefined;
}

/**
 * A delegated issue is bound by its own limits, and by those of the issue at the top of its tree. `isFresh` is for a
 * run that a person asked for, which starts the count again.
 */
export async function allowanceOf(db: Db, issue: Row<"issues">, isFresh = false): Promise<Allowance> {
  const topId = issue.budget_issue_id ?? issue.id;
  const { limits }: IssueSpec = JSON.parse(issue.spec_json);
  const topLimits = issue.budget_issue_id ? (await loadIssue(db, topId)).spec.limits : limits;
  const tree = isFresh
    ? []
    : await db
        .selectFrom("issues")
        .innerJoin("runs", "runs.issue_id", "issues.id")
        .selectAll("runs")
        .where((is) => is("issues.id", "=", topId).or("budget_issue_id", "=", topId))
        .orderBy("runs.created_at")
        .orderBy("number")
        .execute();
  const runs = tree.filter(({ issue_id }) => issue_id === issue.id);
  const [own, shared] = [spendLeft(limits, runs), spendLeft(topLimits, tree)];
  const costs = [own.costUsd, shared.costUsd].filter((cost) => cost !== null);
  const left = {
    tokens: Math.min(own.tokens, shared.tokens),
    costUsd: costs.length > 0 ? Math.min(...costs) : null,
    timeMs: Math.min(own.timeMs, shared.timeMs),
  };
  return { left, spent: overspent(left) ?? unpriced(limits, runs) ?? unpriced(topLimits, tree) };
}
