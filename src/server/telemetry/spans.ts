// Spans and metrics from a run's stored events, so a crash or a remote runner leaves no gap in them.
// Attributes hold ids, codes and numbers, and never a prompt, a command or its output.
import { setImmediate as nextTurn } from "node:timers/promises";
import {
  type Attributes,
  type Counter,
  type Histogram,
  type Meter,
  ROOT_CONTEXT,
  type Span,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import type { BasicTracerProvider } from "@opentelemetry/sdk-trace-base";
import type { Failure } from "../../protocol/errors.ts";
import { receipt } from "../../protocol/proof.ts";
import type { ToolExecution } from "../../protocol/prp/activity.ts";
import type { PrpEvent } from "../../protocol/prp/event.ts";
import { MAX_EVENT_PAGE, readEvents } from "../../store/runs/events.ts";
import { countWork, endedRun, type NamedRun } from "../../store/runs/runs.ts";
import { type Db, fromJson } from "../../store/tables.ts";

const SECONDS = [0.01, 0.1, 0.5, 1, 5, 15, 60, 300, 900, 1800, 3600, 7200];

type Instruments = Record<"run" | "tool" | "check", Histogram> & Record<"tokens" | "cost", Counter>;

export function createInstruments(db: Db, meter: Meter): Instruments {
  const duration = (name: string): Histogram =>
    meter.createHistogram(`${name}.duration`, { unit: "s", advice: { explicitBucketBoundaries: SECONDS } });
  meter.createObservableGauge("bulldog.runs", { unit: "{run}" }).addCallback(async (result) => {
    for (const [state, count] of Object.entries(await countWork(db))) result.observe(count, { "bulldog.state": state });
  });
  return {
    run: duration("gen_ai.invoke_agent"),
    tool: duration("gen_ai.execute_tool"),
    check: duration("bulldog.check"),
    tokens: meter.createCounter("bulldog.tokens", { unit: "{token}" }),
    cost: meter.createCounter("bulldog.cost", { unit: "{USD}" }),
  };
}

function finish(span: Span, at: number, attributes: Attributes = {}): void {
  if (attributes["error.type"]) span.setStatus({ code: SpanStatusCode.ERROR });
  span.setAttributes(attributes).end(new Date(at));
}

/** Harnesses name a call after its command line or its query, so only a tool of no known kind keeps its name. */
const toolName = ({ name, operation }: ToolExecution): string =>
  operation === "unknown" && name && /^[\w.-]{1,64}$/.test(name) ? name : operation;

class RunSpans {
  readonly root: Span;
  model: string | undefined;
  readonly #tracer: Tracer;
  readonly #instruments: Instruments;
  readonly #agentName: string;
  readonly #toolStarts = new Map<string, number>();
  #phase: Span | undefined;

  constructor(tracer: Tracer, instruments: Instruments, run: NamedRun) {
    this.#tracer = tracer;
    this.#instruments = instruments;
    this.#agentName = run.label;
    this.root = tracer.startSpan(`invoke_agent ${run.label}`, { startTime: new Date(run.created_at) }, ROOT_CONTEXT);
  }

  read({ eventType, emittedAt, payload }: PrpEvent): void {
    const at = Date.parse(emittedAt);
    if (eventType === "runtime.phase.changed" || eventType === "run.terminal") this.endPhase(at);
    if (eventType === "runtime.phase.changed") this.#phase = this.#start(`phase ${payload.phase}`, at, this.root);
    else if (/^session\.(started|resumed)$/.test(eventType) && typeof payload.model === "string")
      this.model = payload.model;
    else if (eventType === "tool.execution.started") this.#toolStarts.set(String(payload.executionId), at);
    else if (eventType === "tool.execution.completed") this.#tool(payload as ToolExecution, at);
    else if (eventType === "item.completed" && payload.kind === "check") this.#check(payload.receipt, at);
  }

  endPhase(at: number): void {
    if (this.#phase) finish(this.#phase, at);
    this.#phase = undefined;
  }

  #start(name: string, at: number, parent = this.#phase ?? this.root): Span {
    return this.#tracer.startSpan(name, { startTime: new Date(at) }, trace.setSpan(ROOT_CONTEXT, parent));
  }

  #tool(call: ToolExecution, at: number): void {
    const began = this.#toolStarts.get(call.executionId) ?? at;
    this.#toolStarts.delete(call.executionId);
    const name = toolName(call);
    const attributes = {
      "gen_ai.agent.name": this.#agentName,
      "gen_ai.tool.name": name,
      ...(call.status !== "completed" && { "error.type": call.status }),
    };
    const ids = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.id": call.executionId };
    finish(this.#start(`execute_tool ${name}`, began), at, { ...attributes, ...ids });
    this.#instruments.tool.record((at - began) / 1000, attributes);
  }

  #check(given: unknown, at: number): void {
    const { data } = receipt.safeParse(given);
    if (!data) return;
    const { round, status, durationMs } = data;
    // A check is expected to fail on the base, and with the agent's tests alone.
    const isError = status !== "passed" && (round === "result" || round === "originals");
    const attributes = {
      "bulldog.check.round": round,
      "bulldog.check.status": status,
      ...(isError && { "error.type": status }),
    };
    finish(this.#start(`check ${round}`, at - durationMs, this.root), at, attributes);
    this.#instruments.check.record(durationMs / 1000, attributes);
  }
}

function finishRun({ root, model }: RunSpans, run: NamedRun, instruments: Instruments): void {
  const agent = {
    "gen_ai.agent.name": run.label,
    ...(model && { "gen_ai.request.model": model }),
    "bulldog.harness": run.harness,
  };
  const error = run.status === "failed" && { "error.type": fromJson<Failure>(run.failure_json)?.code ?? "_OTHER" };
  const outcome = {
    ...agent,
    ...error,
    "gen_ai.operation.name": "invoke_agent",
    "bulldog.issue.status": run.issue_status,
  };
  const {
    input_tokens: input,
    output_tokens: output,
    cache_read_tokens: cache_read,
    cache_write_tokens: cache_write,
  } = run;
  const endedAt = Date.parse(run.ended_at as string);
  finish(root, endedAt, {
    ...outcome,
    "gen_ai.conversation.id": run.session_id,
    "gen_ai.usage.input_tokens": input + cache_read + cache_write,
    "gen_ai.usage.output_tokens": output,
    "gen_ai.usage.cache_read.input_tokens": cache_read,
    "gen_ai.usage.cache_write.input_tokens": cache_write,
    "bulldog.company.id": run.company_id,
    "bulldog.issue.id": run.issue_id,
    "bulldog.issue.key": run.key,
    "bulldog.issue.basis": run.basis ?? undefined,
    "bulldog.run.id": run.id,
    "bulldog.run.wake": run.wake,
    "bulldog.cost": run.cost_usd ?? undefined,
  });
  instruments.run.record((endedAt - Date.parse(run.created_at)) / 1000, outcome);
  for (const [type, count] of Object.entries({ input, output, cache_read, cache_write }))
    instruments.tokens.add(count, { ...agent, "bulldog.token.type": type });
  if (run.cost_usd !== null) instruments.cost.add(run.cost_usd, agent);
}

export async function reportRun(
  db: Db,
  runId: string,
  traces: BasicTracerProvider,
  instruments: Instruments,
): Promise<void> {
  const run = await endedRun(db, runId);
  if (!run) return;
  const spans = new RunSpans(traces.getTracer("bulldog"), instruments, run);
  let isCollectorUp = true;
  for (let after = 0; ; await nextTurn()) {
    const page = await readEvents(db, runId, after, MAX_EVENT_PAGE);
    for (const { event_json } of page) spans.read(JSON.parse(event_json));
    after = page.at(-1)?.seq ?? run.next_event_seq;
    if (after + 1 >= run.next_event_seq) break;
    // A long run has more spans than the exporter's queue holds.
    if (isCollectorUp)
      isCollectorUp = await traces.forceFlush().then(
        () => true,
        () => false,
      );
  }
  spans.endPhase(Date.parse(run.ended_at as string));
  finishRun(spans, run, instruments);
}
