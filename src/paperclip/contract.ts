// The part of Paperclip's external adapter contract that Bulldog uses.

export interface Message {
  id: string;
  authorType: string;
  authorId?: string | null;
  createdByRunId?: string | null;
  body: string;
  deleted: boolean;
}

export interface GivenAnswer {
  questionId: string;
  optionIds: string[];
  otherText?: string | null;
}

export interface PaperclipIssue {
  id: string;
  title: string;
  description?: string | null;
  workMode?: string | null;
}

/** Whose an issue is now. A review stage assigns it to the reviewer while it is `pending`. */
export interface Standing {
  assigneeAgentId: string | null;
  executionState?: { status: string; currentParticipant?: { agentId?: string | null } | null } | null;
}

export interface Execution {
  runId: string;
  agent: { id: string };
  config: Record<string, unknown>;
  authToken?: string;
  context: {
    paperclipIssue?: PaperclipIssue;
    paperclipWorkspace?: { cwd?: string };
    dependencyBlockedInteraction?: boolean;
  };
  /** The issue's whole thread, and every interaction that is no longer pending. */
  executionContinuation?: {
    messages: Message[];
    interactionOutcomes: { id: string; status: string; result: { answers?: GivenAnswer[] } | null }[];
  } | null;
  signal?: AbortSignal;
  onCancellationReady?(): Promise<void>;
  onDispatch?(): void;
  onLog(stream: "stdout" | "stderr", chunk: string): Promise<void>;
}

export interface ExecutionResult {
  exitCode: number;
  signal: null;
  timedOut: false;
  [optional: string]: unknown;
}

export interface ServerAdapter {
  type: string;
  supportsLocalAgentJwt: true;
  execute(execution: Execution): Promise<ExecutionResult>;
  testEnvironment(given: Pick<Execution, "config">): Promise<object>;
  getConfigSchema(): { fields: object[] };
}
