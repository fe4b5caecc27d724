import * as z from "zod";
import type { SessionSink } from "../../protocol/backend.ts";
import type { AcpProfile } from "./profiles.ts";

const FIELDS = ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"] as const;
type Tokens = Record<(typeof FIELDS)[number], number>;

const each = (count: (field: keyof Tokens) => number): Tokens =>
  Object.fromEntries(FIELDS.map((field) => [field, Math.max(0, count(field))])) as Tokens;
const NONE = each(() => 0);
const tokens = z.int().catch(0);

/** One request's tokens, as Anthropic's API names them. */
export const requestUsage = z
  .object({
    input_tokens: tokens,
    output_tokens: tokens,
    cache_read_input_tokens: tokens,
    cache_creation_input_tokens: tokens,
  })
  .transform((used) => ({
    inputTokens: used.input_tokens,
    outputTokens: used.output_tokens,
    cacheReadTokens: used.cache_read_input_tokens,
    cacheWriteTokens: used.cache_creation_input_tokens,
  }));

/** Not yet a stable part of ACP. */
const turnUsage = z.object({
  inputTokens: tokens,
  outputTokens: tokens,
  cachedReadTokens: tokens,
  cachedWriteTokens: tokens,
});

/** Charges each request as it is reported, and at the end of a turn whatever the turn's total adds to that. */
export class TurnUsage {
  readonly #sink: SessionSink;
  readonly #counting: AcpProfile["usage"];
  #charged = NONE;

  constructor(sink: SessionSink, { usage }: AcpProfile) {
    this.#sink = sink;
    this.#counting = usage;
  }

  add(used: Tokens, requests = 1): void {
    this.#charged = each((field) => this.#charged[field] + used[field]);
    this.#sink.usage({ scope: "delta", ...used, requests });
  }

  settle(reported: unknown): void {
    const { data } = turnUsage.safeParse(reported);
    if (data) {
      const { cachedReadTokens: cacheReadTokens, cachedWriteTokens: cacheWriteTokens } = data;
      const cached = this.#counting?.includesCached ? cacheReadTokens + cacheWriteTokens : 0;
      const total = { ...data, inputTokens: data.inputTokens - cached, cacheReadTokens, cacheWriteTokens };
      this.add(
        each((field) => total[field] - this.#charged[field]),
        0,
      );
    }
    if (!this.#counting?.perProcess) this.#charged = NONE;
  }
}
