// Reads the app-server's notifications. Those that Bulldog does not know are passed over.
import * as z from "zod";
import type { SessionSink, TurnOutcome, UsageSample } from "../../protocol/backend.ts";
import type { Activity } from "../activity.ts";
import { failedTurn, providerFailure, wrongModel } from "../failures.ts";
import { type Item, item, reportItem } from "./items.ts";

const turn = z.object({
  status: z.string(),
  error: z.object({ message: z.string(), codexErrorInfo: z.unknown().optional() }).nullish().catch(undefined),
});

/** Codex counts cached tokens among its input tokens. */
const tokens = z
  .object({
    inputTokens: z.int(),
    cachedInputTokens: z.int(),
    cacheWriteInputTokens: z.int().default(0),
    outputTokens: z.int(),
  })
  .transform(({ inputTokens, cachedInputTokens, cacheWriteInputTokens, outputTokens }) => ({
    inputTokens: Math.max(0, inputTokens - cachedInputTokens - cacheWriteInputTokens),
    cacheReadTokens: cachedInputTokens,
    cacheWriteTokens: cacheWriteInputTokens,
    outputTokens,
  }));

const limitWindow = z.object({ usedPercent: z.number(), resetsAt: z.number().nullish() }).nullish();

const on = <const M extends string, P extends z.ZodRawShape>(
  method: M | M[],
  params: P,
): z.ZodObject<{ method: z.ZodLiteral<M>; params: z.ZodObject<P> }> =>
  z.object({ method: z.literal([method].flat() as M[]), params: z.object(params) });

const notification = z.discriminatedUnion("method", [
  on("item/agentMessage/delta", { itemId: z.string(), delta: z.string() }),
  on(["item/started", "item/completed"], { item }),
  on("turn/plan/updated", { plan: z.array(z.object({ step: z.string(), status: z.string() })) }),
  on("thread/tokenUsage/updated", { tokenUsage: z.object({ total: tokens, last: tokens }) }),
  on("account/rateLimits/updated", { rateLimits: z.object({ primary: limitWindow, secondary: limitWindow }) }),
  on("model/rerouted", { fromModel: z.string(), toModel: z.string() }),
  on("error", { error: z.object({ message: z.string() }), willRetry: z.literal(true) }),
  on(["turn/started", "turn/completed"], { turn }),
]);
type Notification = z.infer<typeof notification>;

export class Notifications {
  threadId = "";
  /** The items under way in any thread, which is where an approval's details are. */
  readonly running = new Map<string, Item>();
  readonly #activity: Activity;
  readonly #sink: SessionSink;
  readonly #endTurn: (outcome: TurnOutcome) => void;
  readonly #streamed = new Set<string>();
  readonly #subagentTotals = new Map<string, string>();
  #resetsAt = 0;

  constructor(activity: Activity, sink: SessionSink, endTurn: (outcome: TurnOutcome) => void) {
    this.#activity = activity;
    this.#sink = sink;
    this.#endTurn = endTurn;
  }

  read(method: string, params: unknown): void {
    const { data } = notification.safeParse({ method, params });
    if (!data) return;
    if (data.method === "item/started") this.running.set(data.params.item.id, data.params.item);
    if (data.method === "item/completed") this.running.delete(data.params.item.id);
    const { threadId = this.threadId } = params as { threadId?: string };
    if (threadId === this.threadId) this.#readOwn(data);
    else if (this.threadId) this.#readSubagent(threadId, data);
  }

  #readOwn({ method, params }: Notification): void {
    const activity = this.#activity;
    switch (method) {
      case "item/agentMessage/delta":
        this.#streamed.add(params.itemId);
        activity.text(params.itemId, params.delta);
        break;
      case "item/started":
      case "item/completed":
        reportItem(activity, params.item, method === "item/completed", this.#streamed.delete(params.item.id));
        break;
      case "turn/plan/updated":
        activity.plan(
          params.plan.map(({ step, status }) => ({
            body: step,
            status: status === "inProgress" ? "in_progress" : status === "completed" ? status : "pending",
          })),
        );
        break;
      case "thread/tokenUsage/updated":
        this.#sink.usage({ scope: "conversation", ...params.tokenUsage.total });
        break;
      case "account/rateLimits/updated": {
        const spent = Object.values(params.rateLimits).filter((window) => window && window.usedPercent >= 100);
        this.#resetsAt = Math.max(0, ...spent.map((window) => window?.resetsAt ?? 0));
        break;
      }
      case "model/rerouted":
        this.#endTurn(failedTurn(wrongModel(params.fromModel, params.toModel)));
        break;
      case "error":
        activity.note(params.error.message);
        break;
      case "turn/completed":
        this.#endTurn(this.#outcomeOf(params.turn));
        break;
    }
  }

  /** A subagent has a thread of its own, with its own turns and its own count of tokens. */
  #readSubagent(id: string, { method, params }: Notification): void {
    if (method === "turn/started") this.#activity.subagent({ id, status: "running" });
    else if (method === "turn/completed") this.#activity.subagent({ id, status: this.#outcomeOf(params.turn).state });
    else if (method === "thread/tokenUsage/updated") {
      const total = JSON.stringify(params.tokenUsage.total);
      const sample: UsageSample = { scope: "subagent", ...params.tokenUsage.last };
      if (this.#subagentTotals.get(id) !== total) this.#sink.usage(sample);
      this.#subagentTotals.set(id, total);
    }
  }

  #outcomeOf({ status, error }: z.infer<typeof turn>): TurnOutcome {
    if (status === "completed" || status === "interrupted") return { state: status };
    const info = error?.codexErrorInfo;
    const cause = typeof info === "object" ? Object.values(info ?? {})[0]?.httpStatusCode : info;
    // A request that got no answer has no status.
    const advice = cause === null ? ". Check the network, and --base-url if you gave one." : "";
    const message = (error?.message ?? "The turn failed.") + advice;
    return { state: "failed", failure: providerFailure({ message, cause, resetsAt: this.#resetsAt }) };
  }
}
