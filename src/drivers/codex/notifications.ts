// Reads the app-server's notifications. Those that Bulldog does not know are passed over.
import * as z from "zod";
import type { SessionSink, TurnOutcome } from "../../protocol/backend.ts";
import type { Activity, ToolCall } from "../activity.ts";

const call = { id: z.string(), status: z.string() };

const item = z.discriminatedUnion("type", [
  z.object({ type: z.literal("agentMessage"), id: z.string(), text: z.string() }),
  z.object({ type: z.literal("reasoning"), summary: z.array(z.string()) }),
  z.object({
    type: z.literal("commandExecution"),
    ...call,
    command: z.string(),
    aggregatedOutput: z.string().nullish(),
    exitCode: z.int().nullish(),
  }),
  z.object({
    type: z.literal("fileChange"),
    ...call,
    changes: z.array(z.object({ path: z.string(), diff: z.string() })),
  }),
  z.object({
    type: z.literal("mcpToolCall"),
    ...call,
    tool: z.string(),
    error: z.object({ message: z.string() }).nullish(),
  }),
]);

const turn = z.object({
  status: z.string(),
  error: z.object({ message: z.string(), codexErrorInfo: z.unknown().optional() }).nullish().catch(undefined),
});

const tokens = z.object({
  inputTokens: z.int(),
  cachedInputTokens: z.int(),
  cacheWriteInputTokens: z.int().default(0),
  outputTokens: z.int(),
});

const notification = z.discriminatedUnion("method", [
  z.object({
    method: z.literal("item/agentMessage/delta"),
    params: z.object({ itemId: z.string(), delta: z.string() }),
  }),
  z.object({ method: z.literal(["item/started", "item/completed"]), params: z.object({ item }) }),
  z.object({
    method: z.literal("turn/plan/updated"),
    params: z.object({ plan: z.array(z.object({ step: z.string(), status: z.string() })) }),
  }),
  z.object({
    method: z.literal("thread/tokenUsage/updated"),
    params: z.object({ tokenUsage: z.object({ total: tokens }) }),
  }),
  z.object({
    method: z.literal("error"),
    params: z.object({ error: z.object({ message: z.string() }), willRetry: z.literal(true) }),
  }),
  z.object({ method: z.literal("turn/completed"), params: z.object({ turn }) }),
]);

const FAILURE_CODES = new Map<unknown, string>([
  ["unauthorized", "provider_login"],
  [401, "provider_login"],
  ["usageLimitExceeded", "provider_quota"],
  ["rateLimitExceeded", "provider_quota"],
  [429, "provider_quota"],
  ["contextWindowExceeded", "provider_context"],
  ["modelNotFound", "provider_model"],
]);

function outcomeOf({ status, error }: z.infer<typeof turn>): TurnOutcome {
  if (status === "completed" || status === "interrupted") return { state: status };
  const info = error?.codexErrorInfo;
  const cause = typeof info === "object" ? Object.values(info ?? {})[0]?.httpStatusCode : info;
  return {
    state: "failed",
    failure: { code: FAILURE_CODES.get(cause) ?? "provider_error", message: error?.message ?? "The turn failed." },
  };
}

function toolCalls(each: Extract<z.infer<typeof item>, { status: string }>): ToolCall[] {
  const status = each.status === "inProgress" ? "running" : each.status === "completed" ? "completed" : "failed";
  const { id } = each;
  switch (each.type) {
    case "commandExecution":
      return [
        {
          id,
          status,
          transport: "process",
          operation: "execute",
          name: each.command,
          output: each.aggregatedOutput,
          exitCode: each.exitCode,
        },
      ];
    case "mcpToolCall":
      return [{ id, status, transport: "mcp", operation: "unknown", name: each.tool, output: each.error?.message }];
    case "fileChange":
      return each.changes.map(({ path, diff }, at) => ({
        id: `${id}.${at}`,
        status,
        transport: "builtin",
        operation: "edit",
        name: "Edit",
        path,
        output: diff,
      }));
  }
}

export function notificationReader(
  activity: Activity,
  sink: SessionSink,
  endTurn: (outcome: TurnOutcome) => void,
): (method: string, params: unknown) => void {
  const streamed = new Set<string>();
  const readItem = (each: z.infer<typeof item>, isComplete: boolean): void => {
    if ("status" in each) for (const call of toolCalls(each)) activity.tool(call);
    else if (isComplete) {
      if (each.type === "reasoning") activity.thought(each.summary.join("\n\n"));
      else if (!streamed.delete(each.id) && each.text) activity.text(each.id, each.text);
      activity.flush();
    }
  };
  return (method, params) => {
    const { data } = notification.safeParse({ method, params });
    switch (data?.method) {
      case "item/agentMessage/delta":
        streamed.add(data.params.itemId);
        return activity.text(data.params.itemId, data.params.delta);
      case "item/started":
      case "item/completed":
        return readItem(data.params.item, data.method === "item/completed");
      case "turn/plan/updated":
        return activity.plan(
          data.params.plan.map(({ step, status }) => ({
            body: step,
            status: status === "inProgress" ? "in_progress" : status === "completed" ? status : "pending",
          })),
        );
      case "thread/tokenUsage/updated": {
        // Codex counts cached tokens among its input tokens.
        const {
          inputTokens,
          cachedInputTokens: cacheReadTokens,
          cacheWriteInputTokens: cacheWriteTokens,
          outputTokens,
        } = data.params.tokenUsage.total;
        const fresh = Math.max(0, inputTokens - cacheReadTokens - cacheWriteTokens);
        return sink.usage({
          scope: "conversation",
          inputTokens: fresh,
          cacheReadTokens,
          cacheWriteTokens,
          outputTokens,
        });
      }
      case "error":
        return sink.emit({ eventType: "harness.diagnostic", payload: { message: data.params.error.message } });
      case "turn/completed":
        return endTurn(outcomeOf(data.params.turn));
    }
  };
}
