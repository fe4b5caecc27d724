import type * as z from "zod";
import { BulldogError } from "../protocol/errors.ts";
import { flagFor } from "../protocol/text.ts";

const FLAG_NAMES: Record<string, string> = {
  checks: "check",
  secrets: "secret",
  timeoutMs: "timeout",
  checkTimeoutMs: "checkTimeout",
};

/** Checks values that came from flags. An error names the flag. */
export function parseFlags<T>(schema: z.ZodType<T>, given: unknown): T {
  const { data, error } = schema.safeParse(given);
  if (!error) return data;
  const [issue] = error.issues;
  const field = String(issue?.path.findLast((key) => typeof key === "string"));

  throw new BulldogError("bad_usage", `${flagFor(FLAG_NAMES[field] ?? field)}: ${issue?.message}.`);
}
