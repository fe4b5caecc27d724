import * as z from "zod";
import { name, natural, upTo } from "./fields.ts";

/** `inputTokens` leaves out cache reads and writes, whatever the harness itself counts. */
export const measurement = z.strictObject({
  inputTokens: natural,
  outputTokens: natural,
  cacheReadTokens: natural,
  cacheWriteTokens: natural,
  activeSeconds: z.number().min(0),
  requests: natural,
  providerCostUsd: z.number().min(0),
});
export type Measurement = z.infer<typeof measurement>;

export const usageReceipt = z.strictObject({
  provider: name(80),
  model: upTo(240).nullable(),
  providerSessionId: upTo(240).nullish(),
  providerRequestId: upTo(240).nullish(),
  cumulative: measurement,
  runDeltaAvailable: z.boolean().optional(),
  runDelta: measurement,
});

/** The payload of `usage.reported`. A receipt cannot say that its cost is unknown, so `costKnown` does. */
export const usageReport = z.looseObject({ usage: usageReceipt, costKnown: z.boolean() });
export type UsageReport = z.infer<typeof usageReport>;

/** The tokens that count towards a budget. */
export function billableTokens(used: Pick<Measurement, "inputTokens" | "outputTokens" | "cacheWriteTokens">): number {
  return used.inputTokens + used.cacheWriteTokens + used.outputTokens;
}
