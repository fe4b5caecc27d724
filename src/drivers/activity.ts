import { hash } from "node:crypto";
import { isAbsolute, relative } from "node:path";
import type { SessionSink } from "../protocol/backend.ts";
import { MAX_TOOL_OUTPUT, type Plan, type ToolExecution } from "../protocol/prp/activity.ts";
import { INSIDE_WORKSPACE } from "../protocol/prp/fields.ts";
import { clip } from "../protocol/text.ts";

export interface ToolCall extends Pick<ToolExecution, "transport" | "operation" | "status" | "exitCode"> {
  id: string;
  name: string;
  path?: string;
  output?: string | null;
}

export interface Subagent {
  id: string;
  status: "running" | "completed" | "failed" | "interrupted";
  role?: string | null;
  /** Its task while it runs, and then its result. */
  summary?: string | null;
}

/** Turns any harness's id into one that PRP accepts, and keeps different ids apart. */
function toId(id: string): string {
  return /^[A-Za-z0-9][\w.:-]{0,159}$/.test(id) ? id : hash("sha256", id).slice(0, 24);
}

/** Makes the same PRP events out of what different harnesses report. */
export class Activity {
  readonly #sink: SessionSink;
  readonly #cwd: string;
  readonly #running = new Map<string, ToolCall>();
  readonly #subagents = new Map<string, Subagent>();
  #message: { id: string; itemId: string } | undefined;
  #thought = "";
  #items = 0;
  #planRevision = 0;

  constructor(sink: SessionSink, cwd: string) {
    this.#sink = sink;
    this.#cwd = cwd;
  }

  /** Assistant text. It belongs to one item until the id changes or something else happens. */
  text(messageId: string, text: string): void {
    if (this.#message?.id !== messageId) {
      this.flush();
      this.#message = { id: messageId, itemId: `item-${++this.#items}` };
      this.#sink.emit({
        eventType: "item.started",
        itemId: this.#message.itemId,
        payload: { kind: "assistant_message" },
      });
    }
    this.#sink.emit({ eventType: "item.delta", itemId: this.#message.itemId, payload: { text } });
  }

  /** A piece of a reasoning summary. It is sent whole, so that `item.delta` is only ever assistant text. */
  thought(text: string): void {
    if (this.#message) this.flush();
    this.#thought += text;
    if (this.#thought.length <= MAX_TOOL_OUTPUT) return;
    // Split where a line ends, so that no secret is split with it.
    const end = this.#thought.lastIndexOf("\n") + 1 || this.#thought.length;
    const rest = this.#thought.slice(end);
    this.#thought = this.#thought.slice(0, end);
    this.flush();
    this.#thought = rest;
  }

  /** Closes the open message or reasoning summary. */
  flush(): void {
    if (this.#message) {
      this.#sink.emit({
        eventType: "item.completed",
        itemId: this.#message.itemId,
        payload: { kind: "assistant_message" },
      });
    } else if (this.#thought) {
      const payload = { kind: "reasoning", text: this.#fit(this.#thought, 2 * MAX_TOOL_OUTPUT) };
      this.#sink.emit({ eventType: "item.completed", itemId: `item-${++this.#items}`, payload });
    }
    this.#message = undefined;
    this.#thought = "";
  }

  /** Ends a turn. A harness says no more of a call that was denied or cut short, so this closes it. */
  end(): void {
    for (const call of this.#running.values()) this.tool({ ...call, status: "interrupted" });
    for (const child of this.#subagents.values()) this.subagent({ ...child, status: "interrupted" });
    this.flush();
  }

  tool(whole: ToolCall): void {
    const { id, name, path, output, ...call } = whole;
    this.flush();
    const executionId = toId(id);
    const isRunning = call.status === "running";
    const step = !isRunning ? "completed" : this.#running.has(id) ? "progressed" : "started";
    if (isRunning) this.#running.set(id, whole);
    else this.#running.delete(id);
    const target = path && isAbsolute(path) ? relative(this.#cwd, path) : path;
    const kept = typeof output === "string" ? this.#fit(output, MAX_TOOL_OUTPUT) : null;
    const payload: ToolExecution = {
      schema: "paperclip.tool.execution.v1",
      executionId,
      name: this.#fit(name, 4000),
      target: target && target.length <= 4096 && INSIDE_WORKSPACE.test(target) ? target : null,
      output: kept,
      outputBytes: Buffer.byteLength(output ?? ""),
      outputTruncated: kept?.length === MAX_TOOL_OUTPUT,
      outputDigest: null,
      // Last, because V8 is several times slower at adding fields to a spread.
      ...call,
    };
    this.#sink.emit({ eventType: `tool.execution.${step}`, itemId: executionId, payload });
  }

  plan(steps: Omit<Plan["steps"][number], "stepId">[]): void {
    this.flush();
    const payload: Plan = {
      schema: "paperclip.plan.updated.v1",
      planId: "plan",
      revision: ++this.#planRevision,
      steps: steps
        .slice(0, 256)
        .map(({ body, status }, at) => ({ stepId: `step-${at + 1}`, body: this.#fit(body, 4000), status })),
      complete: steps.every(({ status }) => status === "completed"),
      syncStatus: "not_applicable",
    };
    this.#sink.emit({ eventType: "plan.updated", payload });
  }

  subagent(child: Subagent): void {
    this.flush();
    const { id, status, role, summary } = child;
    const step = status !== "running" ? "completed" : this.#subagents.has(id) ? "updated" : "started";
    if (status === "running") this.#subagents.set(id, child);
    else this.#subagents.delete(id);
    const childId = toId(id);
    const told = { role: role ? this.#fit(role, 160) : null, summary: summary ? this.#fit(summary, 4000) : null };
    const children = [{ childId, status, model: null, activitySummary: null, ...told }];
    const payload = { schema: "paperclip.delegation.v1", delegationId: childId, action: "spawn", status, children };
    this.#sink.emit({ eventType: `delegation.${step}`, itemId: childId, payload });
  }

  /** One request, for a harness that gives a cost of zero where it knows no price, or a subscription pays. */
  charge(inputTokens: number, outputTokens: number, cache: { read: number; write: number }, costUsd: number): void {
    const tokens = { inputTokens, outputTokens, cacheReadTokens: cache.read, cacheWriteTokens: cache.write };
    const isUnpriced = !costUsd && inputTokens + outputTokens > 0;
    this.#sink.usage({ scope: "delta", ...tokens, requests: 1, providerCostUsd: costUsd || undefined, isUnpriced });
  }

  /** The harness has shortened the conversation. */
  compacted(): void {
    this.flush();
    const payload = {
      schema: "paperclip.context.compacted.v1",
      compactionId: `compaction-${++this.#items}`,
      reason: "unknown",
      preTokens: null,
      postTokens: null,
      sameSession: true,
    };
    this.#sink.emit({ eventType: "context.compacted", payload });
  }

  /** The harness's own words, such as a warning, which are not the assistant's. */
  note(message: string): void {
    this.#sink.emit({ eventType: "harness.diagnostic", payload: { message: this.#fit(message, 4000) } });
  }

  /** Records that a request from the harness was declined because Bulldog does not know it. */
  unsupported(method: string): void {
    const payload = {
      code: "native_runtime_request_unsupported",
      message: `Declined the request ${clip(method, 200)}.`,
    };
    this.#sink.emit({ eventType: "harness.diagnostic", payload });
  }

  #fit(text: string, max: number): string {
    return clip(this.#sink.redact(text), max);
  }
}
