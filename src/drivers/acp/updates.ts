// ACP's `session/update`, read with small and tolerant schemas: the SDK is three times slower at it, and drops
// an update that has anything it does not know.
import * as z from "zod";
import type { SessionSink } from "../../protocol/backend.ts";
import type { Activity, ToolCall } from "../activity.ts";

const maybe = <T extends z.ZodType>(schema: T): z.ZodType<z.infer<T> | undefined> => schema.optional().catch(undefined);
const block = z.object({ type: z.string(), text: maybe(z.string()) });

const update = z.discriminatedUnion("sessionUpdate", [
  z.object({
    sessionUpdate: z.literal(["agent_message_chunk", "agent_thought_chunk"]),
    messageId: maybe(z.string()),
    content: block,
  }),
  z.object({
    sessionUpdate: z.literal(["tool_call", "tool_call_update"]),
    toolCallId: z.string(),
    title: maybe(z.string()),
    kind: maybe(z.string()),
    status: maybe(z.string()),
    content: maybe(z.array(z.object({ content: maybe(block), path: maybe(z.string()) }))),
    locations: maybe(z.array(z.object({ path: z.string() }))),
    rawOutput: maybe(z.object({ exitCode: maybe(z.int()) })),
  }),
  z.object({
    sessionUpdate: z.literal("plan"),
    entries: z.array(
      z.object({ content: z.string(), status: z.enum(["pending", "in_progress", "completed"]).catch("pending") }),
    ),
  }),
  z.object({
    sessionUpdate: z.literal("usage_update"),
    cost: z.object({ amount: z.number().min(0), currency: z.literal("USD") }),
  }),
]);
type ToolUpdate = Extract<z.infer<typeof update>, { toolCallId: string }>;

const OPERATIONS = new Map<unknown, ToolCall["operation"]>([
  ["read", "read"],
  ["search", "search"],
  ["execute", "execute"],
  ["edit", "edit"],
  ["delete", "edit"],
  ["move", "edit"],
]);

/** An update carries only the fields that changed. */
function mergeTool(before: ToolCall | undefined, change: ToolUpdate): ToolCall {
  const operation = OPERATIONS.get(change.kind) ?? before?.operation ?? "unknown";
  return {
    id: change.toolCallId,
    name: change.title ?? before?.name ?? "tool",
    operation,
    transport: operation === "execute" ? "process" : "builtin",
    status: change.status === "completed" || change.status === "failed" ? change.status : "running",
    path: change.locations?.[0]?.path ?? change.content?.[0]?.path ?? before?.path,
    output: change.content?.flatMap(({ content }) => content?.text ?? []).join("\n") ?? before?.output,
    exitCode: change.rawOutput?.exitCode ?? before?.exitCode,
  };
}

export function updateReader(activity: Activity, sink: SessionSink): (params: unknown) => void {
  const running = new Map<string, ToolCall>();
  return (params) => {
    const { data } = update.safeParse((params as { update?: unknown } | undefined)?.update);
    switch (data?.sessionUpdate) {
      case "agent_message_chunk":
        return activity.text(data.messageId ?? "", data.content.text ?? `[${data.content.type}]`);
      case "agent_thought_chunk":
        return activity.thought(data.content.text ?? "");
      case "tool_call":
      case "tool_call_update": {
        const call = mergeTool(running.get(data.toolCallId), data);
        if (call.status === "running") running.set(call.id, call);
        else running.delete(call.id);
        return activity.tool(call);
      }
      case "plan":
        return activity.plan(data.entries.map(({ content, status }) => ({ body: content, status })));
      case "usage_update":
        return sink.usage({ scope: "conversation", providerCostUsd: data.cost.amount });
    }
  };
}
