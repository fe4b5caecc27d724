// Amounts as people write them, in flags, settings and `bulldog.json`.
import parseDuration from "parse-duration";
import * as z from "zod";

const SCALES: Record<string, number> = { k: 1e3, m: 1e6, b: 1e9 };
const numberOrText = z.union([z.number(), z.string()], "Expected a number");

/** In milliseconds. */
export const duration = z
  .string()
  .regex(/^(\d+(\.\d+)? ?[a-z]+ ?)+$/i, "Expected a duration with a unit, such as 90s, 15m or 2h")
  .transform((text) => Math.round(parseDuration(text) ?? 0))
  .refine((ms) => ms > 0 && Number.isSafeInteger(ms), "Expected a duration such as 90s, 15m or 2h");

export const amount = numberOrText
  .transform((given) => {
    const [, digits, scale = ""] = /^(\d+(?:\.\d+)?)([kmb]?)$/.exec(String(given).toLowerCase()) ?? [];
    return scale ? Math.round(Number(digits) * (SCALES[scale] ?? 1)) : Number(digits);
  })
  .refine((n) => Number.isSafeInteger(n) && n > 0, "Expected a whole number above zero, such as 3, 200k or 5M");

export const dollars = numberOrText
  .transform((given) => (typeof given === "number" ? given : Number(/^\$?(\d*\.?\d+)$/.exec(given)?.[1])))
  .refine((usd) => usd > 0 && Number.isFinite(usd), "Expected US dollars above zero, such as 5 or 0.25");

/** Small sums keep their fractions of a cent. */
export function formatCost(usd: number | null): string {
  return usd === null ? "cost unknown" : `$${usd.toFixed(usd < 1 ? 4 : 2)}`;
}

export const oneOrMore = z.union(
  [z.string().transform((one) => [one]), z.array(z.string())],
  "Expected a string or a list of strings",
);

/** The limits, as flags, `bulldog.json` and suites give them. */
export const limitSettings = z
  .object({
    attempts: amount,
    timeout: duration,
    checkTimeout: duration,
    maxTokens: amount,
    maxCost: dollars,
    maxTime: duration,
  })
  .partial();
