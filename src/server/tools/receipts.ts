import type { EventDraft } from "../../protocol/draft.ts";
import type { ToolResult } from "../../protocol/tools.ts";
import type { Row } from "../../store/tables.ts";

export interface Outcome {
  /** `ok`, `duplicate`, or the code of a refusal. */
  code: string;
  /** The idempotency key that this call takes for itself. */
  key: string | null;
  duplicateOf?: string;
  result: ToolResult;
}

/** A code's outcome, and the boundary that decided it. */
const VERDICTS: Record<string, [outcome: string, boundary: string]> = {
  ok: ["succeeded", "active_task"],
  duplicate: ["duplicate", "active_task"],
  tool_unknown: ["unavailable", "grant"],
  tool_denied: ["denied", "grant"],
  task_not_owned: ["denied", "active_task"],
  not_found: ["denied", "company"],
  idempotency_conflict: ["conflict", "lock"],
  revision_conflict: ["conflict", "revision"],
};

/** The audit record of a call: ids, codes and a digest, and nothing that the agent wrote. */
export function auditEvent(
  run: Row<"runs">,
  { id, tool, input_digest }: Pick<Row<"tool_calls">, "id" | "tool" | "input_digest">,
  { code, duplicateOf }: Outcome,
): EventDraft {
  const [outcome, authorizationBoundary] = VERDICTS[code] ?? ["failed", "active_task"];
  const semantic_tool = {
    schema: "paperclip.prp.semantic_tool.v1",
    schemaVersion: 1,
    phase: "result",
    operationId: tool,
    callId: id,
    correlation: { runId: run.id, normalizedSessionId: run.session_id, turnId: run.id, itemId: id },
    idempotencyKey: null,
    content: { digest: `sha256:${input_digest}`, redactionDisposition: "digest_only", references: [] },
    outcome,
    code,
    retryable: false,
    authorizationBoundary,
    operationReceiptId: id,
    duplicateOfReceiptId: duplicateOf,
  };
  return { eventType: "semantic_tool.result", payload: { semantic_tool } };
}
