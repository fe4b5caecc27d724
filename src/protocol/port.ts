import * as z from "zod";
import { proof } from "./proof.ts";
import type { PrpEvent } from "./prp/event.ts";
import { name, natural, positive } from "./prp/fields.ts";
import { runResult, terminalState } from "./prp/result.ts";
import { runIdentity } from "./run-input.ts";
import type { ToolCall, ToolResult } from "./tools.ts";

export const openRunInput = z.strictObject({
  identity: runIdentity,
  backendKind: name(80),
  sourceInstanceId: name(160),
});
export type OpenRunInput = z.infer<typeof openRunInput>;

export const replayEventsInput = z.strictObject({
  runId: name(160),
  sourceInstanceId: name(160),
  afterSourceSeq: natural,
  limit: positive,
});
export type ReplayEventsInput = z.infer<typeof replayEventsInput>;

export const failure = z.strictObject({ code: z.string(), message: z.string(), resetAt: z.string().optional() });

export const completeRunInput = z.strictObject({
  /** Null when the agent never reported. */
  result: runResult.nullable(),
  terminal: terminalState,
  turnId: name(240).optional(),
  callerResultId: name(240).optional(),
  callerDedupeKey: name(240).optional(),
  /** Why the run failed, if it did. */
  failure: failure.optional(),
  /** Absent when the run has no workspace, or its work could not be saved. */
  proof: proof.optional(),
});
export type CompleteRunInput = z.infer<typeof completeRunInput>;

export interface AppendReceipt {
  /** Lower than the last event's `sourceSeq` when an earlier one is missing. */
  highestContiguousSourceSeq: number;
  disposition: "committed" | "duplicate";
}

export interface ReplayPage {
  events: PrpEvent[];
  highestContiguousSourceSeq: number;
}

/**
 * All that the session runtime sees of the server. A port serves the one run that it opened. Calls resolve
 * only after commit and may be repeated. They reject with `native_binding_mismatch` for another run's
 * identity, and with `native_event_replay_conflict` or `structured_result_replay_conflict` for a repeat
 * whose content changed.
 */
export interface ControlPlanePort {
  openRun(input: OpenRunInput): Promise<void>;
  appendEvent(event: PrpEvent): Promise<AppendReceipt>;
  /** Appends events of one source, all or none. The batch is a `duplicate` if every event in it is. */
  appendEvents(events: PrpEvent[]): Promise<AppendReceipt>;
  /**
   * For a port with a journal of its own: resolves once the events are safe there and it has room for more,
   * so that a run goes on while the server is away. A later refusal fails the next call.
   */
  enqueueEvents?(events: PrpEvent[]): Promise<void>;
  replayEvents(input: ReplayEventsInput): Promise<ReplayPage>;
  /** What a fresh conversation is told of the earlier runs. Null if they left nothing to tell. */
  loadHandoff?(): Promise<string | null>;
  /** Carries out one of the catalog's tools. A refusal is a result, and not a rejection. */
  callTool?(call: ToolCall): Promise<ToolResult>;
  completeRun(input: CompleteRunInput): Promise<void>;
}

/** Completes a run of which nothing is known but why it failed. */
export function failedCompletion(cause: z.infer<typeof failure>): CompleteRunInput {
  return {
    result: null,
    failure: cause,
    terminal: {
      schema: "paperclip.prp.terminal.v1",
      turnTerminalState: "failed",
      runTerminalState: "failed",
      reportedWorkDisposition: "needs_review",
    },
  };
}
