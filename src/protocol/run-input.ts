import * as z from "zod";
import { claim } from "./claims.ts";
import { issueSpec } from "./issue.ts";
import { workMode } from "./modes.ts";
import { commitId, receipt } from "./proof.ts";
import { natural, stableId } from "./prp/fields.ts";
import { measurement } from "./prp/usage.ts";

const id = stableId(160);

export const runIdentity = z.strictObject({ runId: id, sessionId: id, companyId: id, issueId: id, agentId: id });
export type RunIdentity = z.infer<typeof runIdentity>;

/** The provider's conversation, and what it had used in all when the last run ended. */
const conversation = z.strictObject({ id: z.string(), used: measurement.nullable() });
export type Conversation = z.infer<typeof conversation>;

/** All that the model is told. It holds no id or binding. */
export const modelEnvelope = z.strictObject({
  /** The task and the rules, which open a conversation. */
  brief: z.string(),
  /** What is new in this run, such as the output of a failed check. */
  update: z.string().nullable(),
});
export type ModelEnvelope = z.infer<typeof modelEnvelope>;

const sessionInput = z.strictObject({
  identity: runIdentity,
  envelope: modelEnvelope,
  contract: z.strictObject({ revision: z.string(), criterionIds: z.array(z.string()) }),
  conversation: conversation.nullable(),
  /** Decides which of the server's tools are listed. Without it none is. */
  grant: z.strictObject({ mode: workMode, withhold: z.array(claim) }).optional(),
  /** What people have said that the agent has yet to read. */
  unread: z.array(z.strictObject({ messageId: id, text: z.string() })).optional(),
  /** Holds for the run's first turn only. */
  reasoning: z.literal("off").optional(),
  timeoutMs: natural,
  tokensLeft: natural,
  costLeftUsd: z.number().optional(),
});
export type SessionInput = z.infer<typeof sessionInput>;

/** The finished work of an issue that another waited for. */
const contribution = z.strictObject({ key: id, base: commitId, commit: commitId });
export type Contribution = z.infer<typeof contribution>;

/** The payload of `run.prepare`: a closed description of one run. */
export const runInput = z.strictObject({
  mode: z.enum(["native", "legacy"]).default("native"),
  session: sessionInput,
  spec: issueSpec,
  /** The issue's latest snapshot, from which a lost checkout is rebuilt. */
  head: commitId,
  /** Receipts for the base from an earlier run, if there are any. */
  baseline: z.array(receipt),
  /** Work that the checkout must hold before the agent starts. */
  contributions: z.array(contribution).optional(),
});
export type RunInput = z.infer<typeof runInput>;
