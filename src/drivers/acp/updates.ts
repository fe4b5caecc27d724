// An agent's notifications, read with small and tolerant schemas: the SDK is three times slower at it, and drops
// an update that has anything it does not know.
import * as z from "zod";
import type { SessionSink } from "../../protocol/backend.ts";
import { deferred } from "../../protocol/deferred.ts";
import { hot } from "../../protocol/prp/fields.ts";
import { Activity } from "../activity.ts";
import { type ProviderError, wrongModel } from "../failures.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import type { Message } from "../process.ts";
import type { AcpProfile } from "./profiles.ts";
import { block, maybe, ToolCalls, toolFields } from "./tool-calls.ts";
import { requestUsage, TurnUsage } from "./usage.ts";

export const planEntries = z.array(
  z
    .object({ content: z.string(), status: z.enum(["pending", "in_progress", "completed"]).catch("pending") })
    .transform(({ content, status }) => ({ body: content, status })),
);

const update = z.discriminatedUnion("sessionUpdate", [
  z.object({
    sessionUpdate: z.literal(["agent_message_chunk", "agent_thought_chunk"]),
    messageId: maybe(z.string()),
    content: block,
  }),
  toolFields.extend({ sessionUpdate: z.literal(["tool_call", "tool_call_update"]) }),
  z.object({ sessionUpdate: z.literal("plan"), entries: planEntries }),
  z.object({
    sessionUpdate: z.literal("usage_update"),
    cost: z.object({ amount: z.number().min(0), currency: z.literal("USD") }),
  }),
  z.object({ sessionUpdate: z.literal("compaction_update"), status: z.literal("completed") }),
  // These two are Grok's.
  z.object({ sessionUpdate: z.literal("auto_compact_completed") }),
  z.object({ sessionUpdate: z.literal("response_completed"), usage: requestUsage }),
]);

/** Claude sends one for each block of an answer, all with the same usage. */
const claudeAnswer = z.object({
  parent_tool_use_id: z.string().nullish(),
  message: z.object({ id: z.string(), model: z.string(), usage: requestUsage }),
});

/** Copilot ends a failed turn as it ends any other. It repeats this as text, which a model could write too. */
const copilotError = z.object({
  type: z.literal("session.error"),
  agentId: z.null().optional(),
  data: z.object({ message: z.string(), statusCode: maybe(z.int()), errorType: maybe(z.string()) }),
});

/** An answer may add a date or a gateway's name to the id, but no further version number. */
function isModel(wanted: string, answered: string): boolean {
  const [, rest] = answered.split(wanted.replace(/-(latest|0)$/, ""));
  return rest !== undefined && !/^[-.][1-9]\d?\b/.test(rest);
}

/** What the stop reason of a turn does not tell. */
export interface TurnFacts {
  /** An error that the harness gave as its last word. */
  error?: ProviderError;
  wasDenied?: boolean;
  wasInterrupted?: boolean;
}

export class Updates {
  /** Unset while a conversation loads, which replays as updates what earlier runs have already stored. */
  sessionId: string | undefined;
  turn: TurnFacts = {};
  /** Rejects once another model answers in place of the one that was named. */
  readonly substituted = deferred<never>();
  readonly toolsReady = deferred();
  readonly activity: Activity;
  readonly calls: ToolCalls;
  readonly usage: TurnUsage;
  readonly #sink: SessionSink;
  readonly #profile: AcpProfile;
  readonly #answers = new Set<string>();
  readonly #model: string | undefined;

  constructor(sink: SessionSink, { agent, place }: HarnessLaunch, profile: AcpProfile) {
    this.#sink = sink;
    this.#profile = profile;
    this.activity = new Activity(sink, place.cwd);
    // A suffix such as [1m] picks a context size, and is no part of the id.
    if (profile.fullModelId?.test(agent.model ?? "")) this.#model = agent.model?.replace(/\[.*\]$/, "");
    this.calls = new ToolCalls(this.activity, profile);
    this.usage = new TurnUsage(sink, profile);
  }

  read({ method, params }: Message): void {
    if (method === this.#profile.toolsReady) this.toolsReady.resolve();
    const { sessionId, update: change, message } = (params ?? {}) as Message;
    if (this.sessionId === undefined || sessionId !== this.sessionId) return;
    if (method === "_claude/sdkMessage") this.#readAnswer(message);
    if (method === "github.com/copilot/sessionEvent") this.#readError(params);
    const { data } = hot(update).safeParse(change);
    switch (data?.sessionUpdate) {
      case "agent_message_chunk":
        this.#say(data.messageId ?? "", data.content.text ?? `[${data.content.type}]`);
        break;
      case "agent_thought_chunk":
        this.activity.thought(data.content.text ?? "");
        break;
      case "tool_call":
      case "tool_call_update":
        this.turn.error = undefined;
        this.calls.update(data);
        break;
      case "plan":
        this.activity.plan(data.entries);
        break;
      case "usage_update":
        this.#sink.usage({ scope: "conversation", providerCostUsd: data.cost.amount });
        break;
      case "compaction_update":
      case "auto_compact_completed":
        this.activity.compacted();
        break;
      case "response_completed":
        this.usage.add(data.usage);
        break;
    }
  }

  #say(messageId: string, text: string): void {
    if (this.#profile.notice?.test(text)) this.activity.note(text);
    else {
      this.activity.text(messageId, text);
      this.turn.error = undefined;
    }
  }

  #readError(event: unknown): void {
    const { data } = copilotError.safeParse(event).data ?? {};
    if (data) this.turn.error = { message: data.message, cause: data.statusCode ?? data.errorType };
  }

  #readAnswer(raw: unknown): void {
    const { message, parent_tool_use_id: isSubagent } = claudeAnswer.safeParse(raw).data ?? {};
    // Claude puts its own error messages as answers of no model.
    if (!message || message.model === "<synthetic>" || this.#answers.has(message.id)) return;
    this.#answers.add(message.id);
    this.usage.add(message.usage);
    if (this.#model && !isSubagent && !isModel(this.#model, message.model))
      this.substituted.reject(wrongModel(this.#model, message.model));
  }
}
