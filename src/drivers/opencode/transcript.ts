// Turns OpenCode's messages into activity. The same part may arrive live and again from a poll, and counts once.
import * as z from "zod";
import type { Activity, ToolCall } from "../activity.ts";

const optionalText = z.string().optional().catch(undefined);
const count = z.number().catch(0);

export const providerError = z.object({
  name: z.string(),
  data: z.object({
    message: optionalText,
    statusCode: z.number().optional(),
    responseHeaders: z.object({ "retry-after": optionalText }).optional(),
  }),
});

export const messageInfo = z.object({
  id: z.string(),
  sessionID: z.string(),
  role: z.string(),
  time: z.object({ created: z.number() }),
  parentID: optionalText,
  providerID: optionalText,
  modelID: optionalText,
  /** True for the reply that compacts a conversation. */
  summary: z.unknown().optional(),
  error: providerError.optional(),
});
export type MessageInfo = z.infer<typeof messageInfo>;

const todo = z.object({
  content: z.string(),
  status: z.enum(["pending", "in_progress", "completed", "blocked"]).catch("blocked"),
});
const ids = { id: z.string(), messageID: z.string() };

const textPart = z.object({
  ...ids,
  type: z.enum(["text", "reasoning"]),
  text: z.string(),
  time: z.object({ end: z.number().optional() }).optional(),
});
const toolPart = z.object({
  ...ids,
  type: z.literal("tool"),
  tool: z.string(),
  state: z.object({
    status: z.enum(["running", "completed", "error"]),
    input: z.object({
      command: optionalText,
      filePath: optionalText,
      description: optionalText,
      subagent_type: optionalText,
      todos: z.array(todo).optional().catch(undefined),
    }),
    output: optionalText,
    error: optionalText,
    metadata: z.object({ exit: z.int().nullish(), diff: optionalText }).catch({}),
  }),
});
const stepPart = z.object({
  ...ids,
  type: z.literal("step-finish"),
  cost: count,
  tokens: z.object({ input: count, output: count, reasoning: count, cache: z.object({ read: count, write: count }) }),
});
const part = z.discriminatedUnion("type", [textPart, toolPart, stepPart]);

const OPERATIONS = new Map<string, ToolCall["operation"]>([
  ["bash", "execute"],
  ["read", "read"],
  ["list", "list"],
  ...["glob", "grep"].map((name) => [name, "search"] as const),
  ...["edit", "write", "apply_patch"].map((name) => [name, "edit"] as const),
]);
const STATUSES = { running: "running", completed: "completed", error: "failed" } as const;

export class Transcript {
  /** How often the conversation was compacted since the model last answered. */
  fruitlessCompactions = 0;
  readonly #activity: Activity;
  readonly #toolPrefix: string;
  /** Earlier messages belong to earlier runs. */
  readonly since = Date.now();
  /** This run's replies, and whether each is shown or only charged. */
  readonly #replies = new Map<string, { isShown: boolean }>();
  /** Parts under way: how much of their text was sent, and whether the stream has carried all of it. */
  readonly #open = new Map<string, { type: string; sent: number; isWhole: boolean }>();
  readonly #done = new Set<string>();

  constructor(activity: Activity, toolServer: string) {
    this.#activity = activity;
    this.#toolPrefix = `${toolServer}_`;
  }

  get hasParts(): boolean {
    return this.#open.size + this.#done.size > 0;
  }

  message({ id, role, time, summary }: MessageInfo, isSubagent: boolean): void {
    if (role !== "assistant" || time.created < this.since || this.#replies.has(id)) return;
    this.#replies.set(id, { isShown: !isSubagent && summary !== true });
    if (summary !== true || isSubagent) return;
    this.fruitlessCompactions += 1;
    this.#activity.compacted();
  }

  /** Deltas were lost. Later ones would leave a hole, so the rest of each text waits for its final snapshot. */
  gap(): void {
    for (const each of this.#open.values()) each.isWhole = false;
  }

  delta(partId: string, text: string): void {
    const open = this.#open.get(partId);
    if (!open?.isWhole) return;
    open.sent += text.length;
    this.#say(partId, open.type, text);
  }

  part(given: unknown, source: "stream" | "poll"): void {
    const { data } = part.safeParse(given);
    const reply = data && this.#replies.get(data.messageID);
    if (!reply || this.#done.has(data.id)) return;
    if (data.type === "step-finish" && reply.isShown) this.fruitlessCompactions = 0;
    if (data.type === "step-finish") this.#charge(data);
    else if (!reply.isShown) return;
    else if (data.type === "tool") this.#tool(data);
    else this.#text(data, source);
  }

  #say(id: string, type: string, text: string): void {
    if (text && type === "text") this.#activity.text(id, text);
    else if (text) this.#activity.thought(text);
  }

  #finish(id: string): void {
    this.#open.delete(id);
    this.#done.add(id);
  }

  #text({ id, type, text, time }: z.infer<typeof textPart>, source: "stream" | "poll"): void {
    if (time && time.end === undefined) {
      if (source === "stream" && !this.#open.has(id)) this.#open.set(id, { type, sent: 0, isWhole: text === "" });
      return;
    }
    this.#say(id, type, text.slice(this.#open.get(id)?.sent));
    this.#activity.flush();
    this.#finish(id);
  }

  #tool({ id, tool, state: { input, metadata, ...state } }: z.infer<typeof toolPart>): void {
    const status = STATUSES[state.status];
    if (status !== "running") this.#finish(id);
    else if (this.#open.has(id)) return;
    else this.#open.set(id, { type: "tool", sent: 0, isWhole: false });
    const output = state.error ?? metadata.diff ?? state.output;
    const operation = OPERATIONS.get(tool) ?? "unknown";
    const call = { id, status, operation, output, path: input.filePath };
    if (tool === "task") {
      this.#activity.subagent({ id, status, role: input.subagent_type, summary: output ?? input.description });
    } else if (tool === "todowrite" && input.todos) {
      if (status === "completed") this.#activity.plan(input.todos.map((each) => ({ ...each, body: each.content })));
    } else if (operation === "execute") {
      const ending = { exitCode: metadata.exit, status: metadata.exit ? "failed" : status } as const;
      this.#activity.tool({ ...call, ...ending, transport: "process", name: input.command ?? tool });
    } else {
      const name = tool.startsWith(this.#toolPrefix) ? tool.slice(this.#toolPrefix.length) : tool;
      this.#activity.tool({ ...call, transport: name === tool ? "builtin" : "mcp", name });
    }
  }

  #charge({ id, cost, tokens: { input, output, reasoning, cache } }: z.infer<typeof stepPart>): void {
    this.#finish(id);
    this.#activity.charge(input, output + reasoning, cache, cost);
  }
}
