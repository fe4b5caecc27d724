import * as z from "zod";
import { name, natural, positive, timestamp, uniqueArray, upTo } from "./fields.ts";

export const goalCapability = z.looseObject({
  availability: z.enum(["available", "unsupported", "policy_disabled"]),
  actions: uniqueArray(z.enum(["set", "pause", "resume", "clear"])),
  autonomousUpdates: z.boolean(),
  persistentAcrossResume: z.boolean(),
  maxObjectiveChars: positive.max(4000),
  tokenBudgetControl: z.boolean(),
  usageReporting: z.boolean(),
  reasonCode: name(160).optional(),
  reason: name(1000).optional(),
});

export const goalSnapshot = z.looseObject({
  objective: name(4000),
  status: z.enum(["active", "paused", "blocked", "limited", "usage_limited", "budget_limited", "complete"]),
  tokenBudget: positive.nullable(),
  tokensUsed: natural.nullable(),
  elapsedSeconds: z.number().min(0).nullable(),
  iterations: natural.nullable(),
  lastReason: upTo(4000).nullable(),
  createdAt: timestamp.nullable(),
  updatedAt: timestamp.nullable(),
  completedAt: timestamp.nullable(),
  workingNow: z.boolean(),
});
