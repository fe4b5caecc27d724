import type { EventDraft } from "./draft.ts";
import type { Failure } from "./errors.ts";
import type { QuestionResponse, QuestionSet } from "./prp/request.ts";
import type { Measurement } from "./prp/usage.ts";

/** Where a harness finds Bulldog's tools: an MCP server over HTTP, and a command that relays stdio to it. */
export interface ToolEndpoint {
  name: string;
  url: string;
  token: string;
  relay: { command: string; args: string[]; env: Record<string, string> };
}

/**
 * Counts as the harness gives them: since its last report (`delta`), or for the whole `conversation`. A `subagent`
 * sample is a delta that the conversation's total leaves out.
 */
export interface UsageSample extends Partial<Measurement> {
  scope: "delta" | "conversation" | "subagent";
  /** The harness has no price for these tokens, and will not name one later. */
  isUnpriced?: boolean;
}

/** What a harness waits on until a person has answered. */
export type RuntimeRequest =
  | { type: "permission"; title: string; choices: { key: string; label: string }[] }
  | { type: "input"; input: QuestionSet };

/** `choice` is one of the offered keys. A request that ends with no answer is `cancelled`, which denies. */
export type RuntimeAnswer =
  { type: "permission"; choice: string } | { type: "input"; response: QuestionResponse } | { type: "cancelled" };

/** Where a driver sends what its harness does. */
export interface SessionSink {
  emit(draft: EventDraft): void;
  usage(sample: UsageSample): void;
  /** Never rejects. The request dies with its turn, so no answer ever reaches another process. */
  ask(request: RuntimeRequest): Promise<RuntimeAnswer>;
  /** `emit` redacts by itself. Call this before cutting a text, so that the cut cannot split a secret. */
  redact(text: string): string;
  /** A promise while the sink is full: read nothing more from the harness until it settles. */
  backpressure(): Promise<void> | undefined;
}

export interface OpenSessionInput {
  tools: ToolEndpoint;
  sink: SessionSink;
  /** The provider's conversation to continue. Opening rejects with `resume_failed` if it cannot be. */
  resumeId: string | null;
  /** Aborts the opening, and ends whatever it had started. */
  signal: AbortSignal;
}

export type TurnOutcome = { state: "completed" | "interrupted" } | { state: "failed"; failure: Failure };

export interface TurnOptions {
  /** Only for a harness that `skipsReasoning`. The next turn reasons as before. */
  reasoning?: "off";
}

export interface NativeSession {
  /** The provider's id for the conversation. */
  readonly id: string;
  readonly model: string | null;
  readonly version: string;
  readonly canResume: boolean;
  /** Runs one turn to its end. A failure of the harness or its provider is an outcome, never a rejection. */
  runTurn(text: string, options?: TurnOptions): Promise<TurnOutcome>;
  /** Adds text to the running turn. False, and never a rejection, if the turn did not take it. */
  steer?(text: string): Promise<boolean>;
  /** Whether the harness says that a turn is still running. Rejects if it cannot say, and hangs if it hangs. */
  probe?(): Promise<boolean>;
  /** Asks the harness to end the current turn, and any command that it is running. */
  interrupt(): Promise<void>;
  /** Resolves once every process of the session is gone. May be called again. */
  close(): Promise<void>;
}

/** All that the session runtime sees of a harness or a hosted service. */
export interface NativeSessionBackend {
  readonly kind: string;
  openSession(input: OpenSessionInput): Promise<NativeSession>;
}
