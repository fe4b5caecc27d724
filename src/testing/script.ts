import { programPath } from "../host/install.ts";

/** One thing that the scripted agent does. Paths are relative to its working folder. */
export type Step =
  | { say: string }
  | { write: Record<string, string> }
  /** Runs a shell line and reports it as a tool call. */
  | { run: string }
  | { tool: string; input: Record<string, unknown> }
  /** Short for calling `paperclip_finish` with this summary. */
  | { finish: string }
  /** Sends any ACP session update as it is. */
  | { update: Record<string, unknown> }
  /** Sends the client a request, and says what came back. */
  | { ask: string; params?: Record<string, unknown> }
  | { usage: { inputTokens: number; outputTokens: number } }
  /** Streams numbered text deltas, or tool calls, which cannot be joined. With `output` each call prints 64 KB. */
  | { flood: "text" | "tools" | "output"; count: number; perSecond?: number }
  /** Waits until a file exists, or until the turn is cancelled. */
  | { waitFor: string }
  /** Ends the turn with this JSON-RPC error, as an agent does when its provider refuses. */
  | { fail: { code: number; message: string; data?: unknown } }
  | { exit: number };

export interface Script {
  /** The steps of each turn of a conversation. Later turns do nothing. */
  turns: Step[][];
  /** Takes MCP servers on stdio only. */
  stdioTools?: boolean;
  /** Fails every attempt to load an earlier conversation. */
  forgets?: boolean;
  ignoresCancel?: boolean;
  /** Results by method: for requests that are otherwise refused, or more fields for those of `initialize` and `session/new`. */
  results?: Record<string, object>;
}

/** The command that starts the scripted ACP agent on a script saved as JSON. */
export function scriptedAgentCommand(scriptFile: string): string[] {
  return [process.execPath, programPath("scripted-agent"), scriptFile];
}
