import * as z from "zod";
import type { TurnOutcome } from "../../protocol/backend.ts";
import type { Activity, ToolCall } from "../activity.ts";
import { providerFailure, retryTime } from "../failures.ts";

const optionalText = z.string().optional().catch(undefined);
const count = z.number().catch(0);
const blocks = z.array(z.object({ type: z.string(), text: optionalText })).catch([]);

export const toolUse = z.object({
  toolName: z.string(),
  args: z.object({ command: optionalText, path: optionalText }).catch({}),
});

const usage = z.object({
  input: count,
  output: count,
  cacheRead: count,
  cacheWrite: count,
  cost: z.object({ total: count }),
});
const reply = z.object({
  role: z.literal("assistant"),
  content: blocks,
  usage,
  stopReason: z.string(),
  errorMessage: optionalText,
});
const result = z.object({
  content: blocks,
  details: z.object({ diff: optionalText }).catch({}),
  structuredContent: z.object({ exit_code: z.int().optional() }).catch({}),
});
const response = z.object({ status: z.number(), retryAfter: optionalText });

const event = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("message_update"),
    assistantMessageEvent: z.object({ type: z.enum(["text_delta", "thinking_delta"]), delta: z.string() }),
  }),
  z.object({ type: z.literal("message_end"), message: reply }),
  toolUse.extend({ type: z.literal("tool_execution_start"), toolCallId: z.string() }),
  z.object({ type: z.literal("tool_execution_end"), toolCallId: z.string(), result, isError: z.boolean() }),
  z.object({ type: z.literal("compaction_end"), result: z.object({ usage: usage.optional() }) }),
  z.object({ type: z.literal("auto_retry_start"), errorMessage: z.string() }),
  z.object({ type: z.literal("extension_error"), error: z.string() }),
  z.object({ type: z.literal("extension_ui_request"), statusKey: z.literal("bulldog"), statusText: z.string() }),
  z.object({ type: z.literal("agent_settled"), aborted: z.boolean().optional() }),
]);

const OPERATIONS = new Map<string, ToolCall["operation"]>([
  ["bash", "execute"],
  ["read", "read"],
  ["edit", "edit"],
  ["write", "edit"],
  ["grep", "search"],
  ["find", "search"],
  ["ls", "list"],
]);

export function describeUse({ toolName, args }: z.infer<typeof toolUse>): Omit<ToolCall, "id" | "status"> {
  const operation = OPERATIONS.get(toolName) ?? "unknown";
  if (operation === "execute") return { transport: "process", operation, name: args.command ?? toolName };
  const name = toolName.replace(/^mcp__.*?__/, "");
  return { transport: name === toolName ? "builtin" : "mcp", operation, name, path: args.path };
}

const textOf = (content: z.infer<typeof blocks>): string => content.map(({ text }) => text ?? "").join("");

/** Turns Pi's events into activity, usage and the end of a turn. */
export class EventReader {
  readonly #activity: Activity;
  readonly #calls = new Map<string, Omit<ToolCall, "status">>();
  #replies = 0;
  #hasStreamed = false;
  #response: z.infer<typeof response> | undefined;
  #outcome: TurnOutcome = { state: "completed" };

  constructor(activity: Activity) {
    this.#activity = activity;
  }

  /** Returns the outcome if this event ends the turn. */
  read(message: unknown): TurnOutcome | undefined {
    const { data } = event.safeParse(message);
    if (data?.type === "agent_settled") return data.aborted ? { state: "interrupted" } : this.#outcome;
    if (data) this.#follow(data);
    return undefined;
  }

  #follow(data: z.infer<typeof event>): void {
    const activity = this.#activity;
    switch (data.type) {
      case "message_update": {
        const { type, delta } = data.assistantMessageEvent;
        this.#hasStreamed ||= type === "text_delta";
        if (type === "text_delta") activity.text(String(this.#replies), delta);
        else activity.thought(delta);
        break;
      }
      case "message_end":
        this.#endReply(data.message);
        break;
      case "tool_execution_start": {
        const call = { id: data.toolCallId, ...describeUse(data) };
        this.#calls.set(call.id, call);
        activity.tool({ ...call, status: "running" });
        break;
      }
      case "tool_execution_end":
        this.#endCall(data.toolCallId, data.result, data.isError);
        break;
      case "compaction_end":
        if (data.result.usage) this.#charge(data.result.usage);
        activity.compacted();
        break;
      case "auto_retry_start":
        activity.note(`Trying again: ${data.errorMessage}`);
        break;
      case "extension_error":
        activity.note(data.error);
        break;
      case "extension_ui_request":
        this.#response = response.safeParse(JSON.parse(data.statusText)).data;
    }
  }

  #endCall(id: string, { content, details, structuredContent }: z.infer<typeof result>, isError: boolean): void {
    const call = this.#calls.get(id);
    if (!call) return;
    this.#calls.delete(id);
    const exitCode = call.transport === "process" ? structuredContent.exit_code : undefined;
    const output = details.diff ?? textOf(content);
    this.#activity.tool({ ...call, status: isError ? "failed" : "completed", output, exitCode });
  }

  #endReply({ content, usage, stopReason, errorMessage }: z.infer<typeof reply>): void {
    const text = this.#hasStreamed ? "" : textOf(content);
    if (text) this.#activity.text(String(this.#replies), text);
    this.#activity.flush();
    this.#charge(usage);
    const { status: cause, retryAfter } = this.#response ?? {};
    const error = { message: errorMessage ?? "The model failed.", cause, resetsAt: retryTime(retryAfter) };
    if (stopReason === "error") this.#outcome = { state: "failed", failure: providerFailure(error) };
    else this.#outcome = { state: stopReason === "aborted" ? "interrupted" : "completed" };
    this.#replies += 1;
    this.#hasStreamed = false;
    this.#response = undefined;
  }

  #charge({ input, output, cacheRead, cacheWrite, cost }: z.infer<typeof usage>): void {
    this.#activity.charge(input, output, { read: cacheRead, write: cacheWrite }, cost.total);
  }
}
