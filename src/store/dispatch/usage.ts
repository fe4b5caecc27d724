// What runs have used, added up. A run counts on the UTC day when it ends, and a live one today.
import { type SelectQueryBuilder, sql } from "kysely";
import type { Spend, UsageRow } from "../../protocol/spend.ts";
import { type Db, now, type Tables } from "../tables.ts";

const DAY_MS = 86_400_000;

/** The start of today, or of a day that is some `days` from it. */
export const dayStart = (days = 0): string => new Date((Math.floor(Date.now() / DAY_MS) + days) * DAY_MS).toISOString();

const SUMS = [
  sql<number>`cast(sum(input_tokens + cache_write_tokens + output_tokens) as bigint)`.as("tokens"),
  sql<number | null>`sum(cost_usd)`.as("costUsd"),
  sql<number>`cast(sum(active_ms) as bigint)`.as("timeMs"),
] as const;

function runsSince(db: Db, companyId: string, since: string): SelectQueryBuilder<Tables, "runs", object> {
  // The company is named on both sides so that each is a range of one index.
  return db
    .selectFrom("runs")
    .where((is) =>
      is.or(
        [is("ended_at", ">=", since), is("ended_at", "is", null)].map((end) =>
          end.and("runs.company_id", "=", companyId),
        ),
      ),
    );
}

export interface Activity extends Spend {
  running: number;
}

export function addUp(parts: Spend[]): Spend {
  const sum = (field: keyof Spend): number => parts.reduce((total, part) => total + (part[field] ?? 0), 0);
  const isPriced = parts.some(({ costUsd }) => costUsd !== null);
  return { tokens: sum("tokens"), costUsd: isPriced ? sum("costUsd") : null, timeMs: sum("timeMs") };
}

export function activityToday(db: Db, companyId: string): Promise<(Activity & { agent_id: string })[]> {
  return runsSince(db, companyId, dayStart())
    .select(["agent_id", ...SUMS, sql<number>`count(case when status = 'running' then 1 end)`.as("running")])
    .groupBy("agent_id")
    .execute();
}

export function usageByDay(db: Db, companyId: string, days: number): Promise<UsageRow[]> {
  return runsSince(db, companyId, dayStart(1 - days))
    .innerJoin("agents", "agents.id", "runs.agent_id")
    .select([
      sql<string>`substr(coalesce(ended_at, ${now()}), 1, 10)`.as("day"),
      "agent_id as agentId",
      "agents.label as agent",
      "runtime_mode as mode",
      ...SUMS,
      sql<number>`count(*)`.as("runs"),
      sql<number>`count(*) - count(cost_usd)`.as("unpricedRuns"),
    ])
    .groupBy(["day", "agent_id", "agents.label", "runtime_mode"])
    .orderBy("day")
    .orderBy("agent")
    .execute();
}
