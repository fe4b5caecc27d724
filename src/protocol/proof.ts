import * as z from "zod";
import { natural } from "./prp/fields.ts";

export const commitId = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/);

/**
 * The tree that a check ran on: the `base`, the agent's `result`, the result with the protected `originals`
 * put back, or the base plus only the agent's test changes (`tests_only`).
 */
const round = z.enum(["base", "result", "originals", "tests_only"]);
export type Round = z.infer<typeof round>;

/** Bulldog's own record of running one check. `unavailable` is a fault of Bulldog or the host, never of the work. */
export const receipt = z.strictObject({
  command: z.string(),
  round,
  commit: commitId,
  status: z.enum(["passed", "failed", "timed_out", "setup_failed", "unavailable"]),
  exitCode: z.int().nullable(),
  /** The end of what the check, or the failed set-up, printed. */
  output: z.string(),
  outputBytes: natural,
  durationMs: natural,
});
export type Receipt = z.infer<typeof receipt>;

const fileChange = z.strictObject({
  path: z.string(),
  operation: z.enum(["create", "modify", "delete"]),
});
export type FileChange = z.infer<typeof fileChange>;

/** What the runner saved and observed after the agent stopped. The lists of paths are capped. */
export const proof = z.strictObject({
  commit: commitId,
  changeCount: natural,
  changes: z.array(fileChange),
  protectedPaths: z.array(z.string()),
  /** Ignored files that the agent made, which the commit leaves out. */
  ignoredPaths: z.array(z.string()),
  changedSubmodules: z.array(z.string()),
  secretPaths: z.array(z.string()),
  receipts: z.array(receipt),
  /** From a runner on another host, which alone knows it: no sandbox could start there, and its mark stood in. */
  isIsolated: z.literal(true).optional(),
});
export type Proof = z.infer<typeof proof>;

export function hasFailed({ status }: Receipt): boolean {
  return status !== "passed" && status !== "unavailable";
}
