// Amounts as people write them, in flags, settings and `bulldog.json`.
import parseDuration from "parse-duration";
import * as z from "zod";

const SCALES: Record<string, number> = { k: 1e3, m: 1e6, b: 1e9 };
const numberOrText = z.union([z.number(), z.string()], "Expected a number");

/** In milliseconds. */
export const duration = z
  .string()
  .regex(/^(\d+(\.\d+)? ?[a-zA-Z]+ ?)+$/, "Expected a duration with a unit, such as 90s, 15m or 2h")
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
    attempts: amount.describe("The first run and its repairs. The default is 3"),
    timeout: duration.describe("The time limit of each run. The default is 1h"),
    checkTimeout: duration.describe("The time limit of each check and set-up. The default is 10m"),
    maxTokens: amount.describe("Tokens for the whole issue, cache reads aside. The default is 5M"),
    maxCost: dollars.describe("US dollars for the whole issue, with a harness that reports cost"),
    maxTime: duration.describe("Time for all the issue's runs together. The default is 8h"),
  })
  .partial();

/** What `bulldog.json` and a suite's task both say of a project. */
export const projectSettings = z
  .object({
    setup: z.string().describe("The install command. The default is what the lockfile implies"),
    protect: oneOrMore.describe("Globs of paths whose changes the checks must not need"),
  })
  .partial();

export const schemaPath = z.string().optional().describe("Where an editor finds this schema. Bulldog ignores it");
