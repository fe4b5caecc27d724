// What the API says of budgets, use and the reasons why work waits.
import type { Failure } from "./errors.ts";

/** `legacy` is the one-shot mode. */
export type RuntimeMode = "native" | "legacy";

export type DelayCode =
  | "concurrency"
  | "paused"
  | "quota"
  | "login"
  | "daily_budget"
  | "issue_budget"
  | "environment"
  | "runner"
  | "runner_version"
  | "paperclip_runner_rollout_disabled";

/** Why a queued issue does not start. */
export interface Delay {
  code: DelayCode;
  reason: string;
  /** When it lifts by itself, if that is known. */
  until?: string;
  /** The command that lifts it. `ISSUE` stands for the key. */
  command: string;
}

export const RETRY = "bulldog retry ISSUE";

/** True for a delay that `run` and `wait` do not sit through. */
export function needsPerson(delay: Delay | undefined): boolean {
  return delay !== undefined && !["concurrency", "paused", "quota", "runner"].includes(delay.code);
}

export interface Spend {
  /** Cache reads are left out. */
  tokens: number;
  /** The cost that harnesses reported, or null if none did. */
  costUsd: number | null;
  timeMs: number;
}

/** One agent's use on one UTC day in one mode. A run counts on the day it ends, and a live one today. */
export interface UsageRow extends Spend {
  day: string;
  agentId: string;
  /** The saved name, or else the harness. */
  agent: string;
  mode: RuntimeMode;
  runs: number;
  /** Runs that reported no cost, and so are not in `costUsd`. */
  unpricedRuns: number;
}

export interface DailyLimits {
  dailyTokens?: number;
  dailyCost?: number;
  dailyTime?: number;
}

export interface BudgetsView {
  resetsAt: string;
  /** The company's, whose `agent` is null, and then each saved agent's. */
  budgets: { agent: string | null; limits: DailyLimits; used: Spend }[];
  parked: (Delay & { account: string })[];
}

/** Sums of fractions of a cent are not exact in binary. */
export const COST_EPSILON = 1e-9;

/** The failure that goes with an issue's limit of which nothing is left. */
export function overspent({ tokens = 1, costUsd = null, timeMs = 1 }: Partial<Spend>): Failure | undefined {
  const spent = (code: string, what: string): Failure => ({ code, message: `The issue has used up its ${what}.` });
  if (tokens <= 0) return spent("token_budget_spent", "tokens (--max-tokens)");
  if (costUsd !== null && costUsd < COST_EPSILON) return spent("cost_budget_spent", "money (--max-cost)");
  return timeMs <= 0 ? spent("time_budget_spent", "time (--max-time)") : undefined;
}

export const isBudgetStop = ({ code }: Failure): boolean => code.endsWith("_budget_spent");

export const UNPRICED: Failure = {
  code: "cost_unknown",
  message: "The agent reported no cost, so --max-cost cannot bind it. Limit tokens or time instead.",
};
