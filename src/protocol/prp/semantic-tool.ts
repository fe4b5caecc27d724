import * as z from "zod";
import { name, natural, sha256Ref, stableCode, stableId, uniqueArray } from "./fields.ts";

const id = stableId(240);
const immutableKinds = ["document_revision", "interaction", "approval", "decision"] as const;
const artifactKinds = ["artifact", "work_product"] as const;
const reference = z.looseObject({
  kind: z.enum([...immutableKinds, ...artifactKinds, "task", "wake", "monitor", "audit", "operation"]),
  id,
});

const answer = z.looseObject({
  schema: z.literal("paperclip.prp.semantic_tool.v1"),
  schemaVersion: z.literal(1),
  operationId: id,
  callId: id,
  correlation: z.looseObject({ runId: id, normalizedSessionId: id, turnId: id, itemId: id, requestId: id.optional() }),
  idempotencyKey: name(240).nullable(),
  content: z.looseObject({
    digest: sha256Ref,
    redactionDisposition: z.enum(["digest_only", "allowlisted_references", "redacted"]),
    references: uniqueArray(reference),
  }),
  outcome: z.enum(["succeeded", "denied", "conflict", "duplicate", "unavailable", "failed"]),
  code: stableCode,
  retryable: z.boolean(),
  authorizationBoundary: z.enum(["company", "actor", "active_task", "grant", "governed_action", "lock", "revision"]),
  operationReceiptId: id,
  auditReceiptId: id.optional(),
  currentRevision: z.union([natural, id]).optional(),
  duplicateOfReceiptId: id.optional(),
  artifactRefs: uniqueArray(reference.extend({ kind: z.enum(artifactKinds) })).optional(),
  targets: uniqueArray(
    z.looseObject({
      kind: z.enum(immutableKinds),
      id,
      immutable: z.literal(true),
      revisionId: id.optional(),
      decisionId: id.optional(),
    }),
  ).optional(),
  causalRefs: uniqueArray(reference).optional(),
});

const call = answer.partial({
  outcome: true,
  code: true,
  retryable: true,
  authorizationBoundary: true,
  operationReceiptId: true,
});

/** The payload of an event about one phase of a tool call. */
export function semanticToolPayload(phase: "input" | "result" | "reconciled"): z.ZodType {
  const envelope = phase === "input" ? call : answer;
  return z.looseObject({ semantic_tool: envelope.extend({ phase: z.literal(phase) }).optional() });
}
