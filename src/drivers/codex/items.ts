// The items of a Codex turn. Those that Bulldog does not know are passed over.
import * as z from "zod";
import type { Activity, ToolCall } from "../activity.ts";

const id = z.string();
const call = { id, status: z.string() };

export const item = z.discriminatedUnion("type", [
  z.object({ type: z.literal(["agentMessage", "plan"]), id, text: z.string() }),
  // Its `content` is the hidden reasoning, which is never read.
  z.object({ type: z.literal("reasoning"), id, summary: z.array(z.string()) }),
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
    server: z.string(),
    tool: z.string(),
    error: z.object({ message: z.string() }).nullish(),
  }),
  z.object({ type: z.literal("webSearch"), id, query: z.string() }),
  z.object({ type: z.literal("contextCompaction"), id }),
]);
export type Item = z.infer<typeof item>;

function toolCalls(each: Extract<Item, { status: string }>): ToolCall[] {
  const status = each.status === "inProgress" ? "running" : each.status === "completed" ? "completed" : "failed";
  const { id } = each;
  switch (each.type) {
    case "commandExecution": {
      const { command: name, aggregatedOutput: output, exitCode } = each;
      return [{ id, status, transport: "process", operation: "execute", name, output, exitCode }];
    }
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

/** `wasStreamed` says that the item's text has already come as deltas. */
export function reportItem(activity: Activity, each: Item, isComplete: boolean, wasStreamed: boolean): void {
  if ("status" in each) for (const call of toolCalls(each)) activity.tool(call);
  else if (each.type === "webSearch") {
    const status = isComplete ? "completed" : "running";
    activity.tool({ id: each.id, status, transport: "builtin", operation: "search", name: each.query });
  } else if (isComplete) {
    if (each.type === "contextCompaction") activity.compacted();
    else if (each.type === "reasoning") activity.thought(each.summary.join("\n\n"));
    else if (!wasStreamed && each.text) activity.text(each.id, each.text);
    activity.flush();
  }
}
