// Follows a managed session's events. The stream replays nothing, so each connection also reads the history, and an
// event is known by its id.
import { setTimeout as sleep } from "node:timers/promises";
import type Anthropic from "@anthropic-ai/sdk";
import type * as Events from "@anthropic-ai/sdk/resources/beta/sessions/events";
import { BulldogError } from "../../protocol/errors.ts";
import { providerFailure } from "../failures.ts";
import { askLeave } from "../permissions.ts";
import { type HostedRun, limitReached, OWN_TOOL, type RemoteSession } from "./service.ts";

type Event = Events.BetaManagedAgentsStreamSessionEvents;
type Usage = Anthropic.Beta.BetaManagedAgentsSessionUsage;
type Use = Extract<Event, { type: "agent.custom_tool_use" | "agent.tool_use" | "agent.mcp_tool_use" }>;

/** A connection that is cut without a word looks like a silent one, so a silent one is opened again. */
const SILENCE_MS = 60_000;
const MAX_INTERRUPTS = 6;
/** After these the turn is not over: a result, or a raised budget, sets it going again. */
const PAUSES = ["requires_action", "budget_reached"];
const CAUSES: Record<string, string> = {
  billing_error: "billing_error",
  model_rate_limited_error: "rate_limit",
  compaction_limit_reached_error: "contextWindowExceeded",
};

/** For `catch`: swallows the errors that have one of these statuses. */
export const unless =
  (...statuses: number[]) =>
  (error: { status: number }): undefined => {
    if (!statuses.includes(error.status)) throw error;
  };

export const costOf = ({ list_cost }: Usage): number | undefined =>
  list_cost ? Number(list_cost.amount) / 100 : undefined;

const textOf = (blocks: { type: string; text?: string }[] = []): string =>
  blocks.map(({ text }) => text ?? "").join("");

export class ClaudeSession implements RemoteSession {
  readonly id: string;
  readonly #sessions: Anthropic.Beta.Sessions;
  readonly #run: HostedRun;
  readonly #seen = new Set<string>();
  /** This turn's calls that have no result yet. One that is `isTaken` is never acted on again. */
  readonly #open = new Map<string, Use & { isTaken?: true }>();
  /** Each request's tokens added up, and the provider's own totals. Either may lag behind the other. */
  readonly #summed = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };
  #totals: Usage = {};
  #since: string | undefined;
  #error: Events.BetaManagedAgentsSessionErrorEvent["error"] | undefined;
  #stop: Events.BetaManagedAgentsSessionStatusIdleEvent | undefined;
  #hasRun = false;
  #isMidTurn = false;

  constructor(sessions: Anthropic.Beta.Sessions, id: string, run: HostedRun) {
    this.#sessions = sessions;
    this.id = id;
    this.#run = run;
  }

  /** Takes in, without acting on it, what happened outside a turn. Returns whether that included a message. */
  async readPast(): Promise<boolean> {
    const events = await this.#history();
    for (const event of events) this.#note(event);
    return events.some(({ type }) => type === "user.message");
  }

  async settle(): Promise<void> {
    const [{ usage }] = await Promise.all([this.#sessions.retrieve(this.id), this.readPast()]);
    this.#totals = usage;
    this.#report();
  }

  async turn(text: string, signal: AbortSignal): Promise<void> {
    this.#open.clear();
    this.#hasRun = false;
    this.#error = this.#stop = undefined;
    const message = { type: "user.message" as const, content: [{ type: "text" as const, text }] };
    await this.#endEarlierTurn(signal);
    // A request that is tried again might arrive twice.
    this.#run.trace?.("sent", JSON.stringify(message));
    await this.#sessions.events.send(this.id, { events: [message] }, { signal, maxRetries: 0 });
    for (let quiet = 0; ; quiet++) {
      const before = this.#seen.size;
      if (await this.#connect(signal)) return;
      if (this.#seen.size > before) quiet = 0;
      await sleep(Math.min(100 * 2 ** quiet, 5000), undefined, { signal });
    }
  }

  /** Its open calls are closed, and never run. An interrupt is only queued, and a message is refused until it acts. */
  async #endEarlierTurn(signal: AbortSignal): Promise<void> {
    await this.readPast();
    for (let sent = 0; this.#isMidTurn && sent < MAX_INTERRUPTS; sent++) {
      await this.#send({ type: "user.interrupt" }, signal);
      await sleep(100 * 2 ** sent, undefined, { signal });
      await this.readPast();
    }
  }

  async #history(signal?: AbortSignal): Promise<Event[]> {
    const events: Event[] = [];
    const query = { "created_at[gte]": this.#since };
    for await (const event of this.#sessions.events.list(this.id, query, { signal })) events.push(event);
    return events;
  }

  /** Returns false if the connection ended before the turn did. */
  async #connect(signal: AbortSignal): Promise<boolean> {
    const stream = await this.#sessions.events.stream(this.id, {}, { signal });
    const silence = setTimeout(() => stream.controller.abort(), SILENCE_MS);
    const live = stream[Symbol.asyncIterator]();
    try {
      // All that was missed is read before any of it is acted on, because the provider may have closed a call since.
      for (let events = await this.#history(signal); ; ) {
        signal.throwIfAborted();
        for (const event of events) if (this.#note(event)) this.#show(event);
        await this.#act(signal);
        if (this.#isOver()) return true;
        await this.#run.sink.backpressure();
        silence.refresh();
        const next = await live.next().catch(() => undefined);
        if (!next || next.done) return false;
        events = [next.value];
      }
    } finally {
      clearTimeout(silence);
      stream.controller.abort();
    }
  }

  /** Returns false for an event that is not new. */
  #note(event: Event): boolean {
    if (!("id" in event) || this.#seen.has(event.id)) return false;
    this.#seen.add(event.id);
    this.#run.trace?.("read", JSON.stringify(event));
    if ("processed_at" in event && !event.type.startsWith("user.")) this.#since = event.processed_at ?? this.#since;
    if (event.type === "session.status_idle") this.#isMidTurn = PAUSES.includes(event.stop_reason.type);
    if (event.type === "session.status_running") this.#isMidTurn = true;
    if (event.type === "session.usage") this.#totals = event.usage;
    if (event.type === "span.model_request_end") {
      const used = event.model_usage;
      this.#summed.inputTokens += used.input_tokens;
      this.#summed.outputTokens += used.output_tokens;
      this.#summed.cacheReadTokens += used.cache_read_input_tokens;
      this.#summed.cacheWriteTokens += used.cache_creation_input_tokens;
    }
    return true;
  }

  #report(): void {
    const [summed, totals] = [this.#summed, this.#totals];
    const written =
      (totals.cache_creation?.ephemeral_1h_input_tokens ?? 0) + (totals.cache_creation?.ephemeral_5m_input_tokens ?? 0);
    this.#run.sink.usage({
      scope: "conversation",
      inputTokens: Math.max(summed.inputTokens, totals.input_tokens ?? 0),
      outputTokens: Math.max(summed.outputTokens, totals.output_tokens ?? 0),
      cacheReadTokens: Math.max(summed.cacheReadTokens, totals.cache_read_input_tokens ?? 0),
      cacheWriteTokens: Math.max(summed.cacheWriteTokens, written),
      providerCostUsd: costOf(totals),
    });
  }

  #show(event: Event): void {
    const { activity } = this.#run;
    switch (event.type) {
      case "agent.message":
        activity.text(event.id, textOf(event.content));
        break;
      case "agent.tool_use":
      case "agent.mcp_tool_use":
      case "agent.custom_tool_use":
        this.#open.set(event.id, event);
        if (event.type !== "agent.custom_tool_use")
          activity.tool({ ...OWN_TOOL, id: event.id, name: event.name, status: "running" });
        break;
      case "agent.tool_result":
      case "agent.mcp_tool_result": {
        const id = event.type === "agent.tool_result" ? event.tool_use_id : event.mcp_tool_use_id;
        const [name, output] = [this.#open.get(id)?.name ?? "tool", textOf(event.content)];
        activity.tool({ ...OWN_TOOL, id, name, output, status: event.is_error ? "failed" : "completed" });
        this.#open.delete(id);
        break;
      }
      case "user.custom_tool_result":
        this.#open.delete(event.custom_tool_use_id);
        break;
      case "agent.thread_context_compacted":
        activity.compacted();
        break;
      case "span.model_request_start":
        this.#run.countCall();
        break;
      case "span.model_request_end":
      case "session.usage":
        this.#report();
        break;
      case "session.error":
        this.#error = event.error;
        activity.note(event.error.message);
        break;
      case "session.status_running":
        this.#hasRun = true;
        this.#stop = undefined;
        break;
      case "session.status_idle":
        this.#stop = event;
        break;
      case "session.status_terminated":
      case "session.deleted":
        throw this.#failure("The provider ended the session.");
    }
  }

  /** A call that carries no decision may be run only once the session says that it waits for it. */
  async #act(signal: AbortSignal): Promise<void> {
    const reason = this.#stop?.stop_reason;
    const awaited = reason?.type === "requires_action" ? reason.event_ids : [];
    for (const use of this.#open.values()) {
      const { id, name, input, evaluated_permission: decision } = use;
      const isOurs = use.type === "agent.custom_tool_use";
      if (use.isTaken || !(decision || awaited.includes(id)) || decision === "deny") continue;
      use.isTaken = true;
      if (decision === "ask" || (!decision && !isOurs)) {
        const result = (await askLeave(this.#run.sink, `${name} ${JSON.stringify(input)}`)) ? "allow" : "deny";
        await this.#send({ type: "user.tool_confirmation", tool_use_id: id, result }, signal);
        if (result === "deny") continue;
      }
      if (!isOurs) continue;
      signal.throwIfAborted();
      const { text, isError } = await this.#run.callTool(id, name, input);
      const content = [{ type: "text" as const, text }];
      await this.#send({ type: "user.custom_tool_result", custom_tool_use_id: id, content, is_error: isError }, signal);
    }
  }

  /** An answer that is refused because an earlier try arrived has done its work, and the history shows that. */
  async #send(event: Events.BetaManagedAgentsEventParams, signal: AbortSignal): Promise<void> {
    this.#run.trace?.("sent", JSON.stringify(event));
    await this.#sessions.events.send(this.id, { events: [event] }, { signal }).catch(async (error) => {
      unless(400, 409)(error);
      const isSame = (each: object): boolean =>
        Object.entries(event).every(([key, value]) => !/type|_id/.test(key) || Reflect.get(each, key) === value);
      if (!(await this.#history(signal)).some(isSame)) throw error;
    });
  }

  #isOver(): boolean {
    const reason = this.#stop?.stop_reason.type;
    if (reason === "budget_reached") throw limitReached("its budget at the provider (--hosted budget, --max-cost)");
    if (reason === "retries_exhausted") throw this.#failure("The provider gave up on the turn.");
    if (reason === "refusal")
      throw new BulldogError("provider_refused", `The model refused. ${this.#stop?.stop_details?.explanation ?? ""}`);
    // Before the session has run, this is the answer to an interrupt.
    return reason === "end_turn" && this.#hasRun;
  }

  #failure(otherwise: string): BulldogError {
    const { message = otherwise, type = "" } = this.#error ?? {};
    return new BulldogError(providerFailure({ message, cause: CAUSES[type] }).code, `Anthropic: ${message}`);
  }
}
