import type { ZodError } from "zod";

/** The first thing wrong with a value, and where, in one line. */
export function describeInvalid({ issues: [issue] }: ZodError): string {
  return issue?.path.length ? `${issue.path.join(".")}: ${issue.message}` : `${issue?.message}`;
}
