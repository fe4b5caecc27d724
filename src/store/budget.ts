import type { Budget } from "../protocol/authority.ts";
import type { Limits } from "../protocol/issue.ts";
import { billableTokens } from "../protocol/prp/usage.ts";
import type { Row } from "./tables.ts";

const RUN_RETRIES = 2;
const YIELDS_IN_A_ROW = 10;

/** What is left, counted from the runs since a person last started the issue. `runs` is oldest first. */
export function budgetLeft(limits: Limits, runs: Row<"runs">[]): Budget {
  const counted = runs.slice(
    Math.max(
      0,
      runs.findLastIndex(({ wake }) => wake === "resume"),
    ),
  );
  const lastAttempt = counted.slice(
    Math.max(
      0,
      counted.findLastIndex(({ wake }) => wake === "repair"),
    ),
  );
  const woken = (among: Row<"runs">[], kind: string): number => among.filter(({ wake }) => wake === kind).length;
  const tokens = counted.map((run) =>
    billableTokens({
      inputTokens: run.input_tokens,
      outputTokens: run.output_tokens,
      cacheWriteTokens: run.cache_write_tokens,
    }),
  );
  return {
    repairs: limits.attempts - 1 - woken(counted, "repair"),
    retries: RUN_RETRIES - woken(counted, "retry"),
    yields: YIELDS_IN_A_ROW - woken(lastAttempt, "yield"),
    tokens: tokens.reduce((left, used) => left - used, limits.maxTokens),
  };
}
