import { setTimeout as sleep } from "node:timers/promises";
import type {
  NativeSession,
  NativeSessionBackend,
  OpenSessionInput,
  TurnOutcome,
  UsageSample,
} from "../protocol/backend.ts";
import { canonicalJson } from "../protocol/canonical.ts";
import { deferred } from "../protocol/deferred.ts";
import { BulldogError, type Failure, toFailure } from "../protocol/errors.ts";
import type { PrpCapabilities, PrpIdentity } from "../protocol/prp/fixture.ts";
import type { RunResult, TurnState } from "../protocol/prp/result.ts";
import { billableTokens, type UsageReport } from "../protocol/prp/usage.ts";
import type { SessionInput } from "../protocol/run-input.ts";
import { clip } from "../protocol/text.ts";
import type { EventWriter } from "./event-writer.ts";
import { reportTools } from "./report-tools.ts";
import { offerTools } from "./tool-bridge.ts";
import { UsageMeter } from "./usage-meter.ts";

/** How long a turn may go on after its report. */
const REPORT_GRACE_MS = 30_000;
const INTERRUPT_GRACE_MS = 2000;

const REMINDER =
  "Your turn ended without a report. Finish the task if you have not, then call paperclip_finish with a summary, or paperclip_block if a person must act first.";

export interface SessionOutcome {
  turnId?: string;
  turnState: TurnState;
  result: RunResult | null;
  failure?: Failure;
}

/** The outcome of a session that an error, or an abort's reason, cut short. */
export function cutShort(error: unknown, result: RunResult | null = null): SessionOutcome {
  const failure = toFailure(error);
  return failure.code === "cancelled" ? { turnState: "cancelled", result } : { turnState: "failed", result, failure };
}

/** One run's conversation with a harness: open or resume, a turn, at most one reminder, and close. */
export class Session {
  readonly #backend: NativeSessionBackend;
  readonly #input: SessionInput;
  readonly #events: EventWriter;
  readonly #overBudget = new AbortController();
  readonly #signal: AbortSignal;
  readonly #reported = deferred();
  #meter: UsageMeter;
  #native: NativeSession | undefined;
  #result: RunResult | null = null;
  #turns = 0;

  constructor(backend: NativeSessionBackend, input: SessionInput, events: EventWriter, signal: AbortSignal) {
    this.#backend = backend;
    this.#input = input;
    this.#events = events;
    this.#signal = AbortSignal.any([signal, this.#overBudget.signal]);
    this.#meter = new UsageMeter(input.conversation?.used ?? null);
  }

  /** Resolves once the harness's processes are gone, and rejects only if they cannot be ended. */
  async run(onOpen?: () => void): Promise<SessionOutcome> {
    const tools = await offerTools(reportTools(this.#input.contract, (result) => this.#accept(result)));
    try {
      const { native, prompt } = await this.#open(tools.endpoint);
      onOpen?.();
      const first = await this.#turn(native, prompt);
      return first.turnState === "completed" && !first.result ? await this.#turn(native, REMINDER) : first;
    } catch (error) {
      const outcome = cutShort(error, this.#result);
      this.#events.emit({ eventType: "session.failed", payload: { ...outcome.failure } });
      return outcome;
    } finally {
      tools.close();
      await this.#native?.close();
      if (this.#native) this.#events.emit({ eventType: "session.closed", payload: {} });
    }
  }

  async #open(tools: OpenSessionInput["tools"]): Promise<{ native: NativeSession; prompt: string }> {
    const events = this.#events;
    const { conversation, envelope } = this.#input;
    const sink = {
      emit: events.emit.bind(events),
      usage: (sample: UsageSample) => this.#charge(sample),
      ask: async () => ({ type: "cancelled" }) as const,
      redact: (text: string) => events.redactor.text(text),
      backpressure: () => events.backpressure(),
    };
    const open = (resumeId: string | null): Promise<NativeSession> => {
      this.#signal.throwIfAborted();
      events.emit({ eventType: resumeId ? "session.resuming" : "session.starting", payload: {} });
      return this.#backend.openSession({ tools, sink, resumeId, signal: this.#signal });
    };
    events.phase("harness_starting");
    const resumed = conversation && (await open(conversation.id).catch((error) => this.#startAfresh(error)));
    const native = resumed ?? (await open(null));
    this.#native = native;
    events.emit({ eventType: resumed ? "session.resumed" : "session.started", payload: this.#describe(native) });
    const parts = resumed ? [envelope.update ?? envelope.brief] : [envelope.brief, envelope.update];
    return { native, prompt: parts.filter(Boolean).join("\n\n") };
  }

  #startAfresh(error: unknown): undefined {
    const { code, message } = toFailure(error);
    if (code !== "resume_failed") throw error;
    this.#meter = new UsageMeter(null);
    const payload = { code, message: `The conversation could not be resumed, so a fresh one starts. ${message}` };
    this.#events.emit({ eventType: "runner.diagnostic", payload });
    return undefined;
  }

  #describe({ id, model, version, canResume }: NativeSession): Record<string, unknown> {
    const { companyId, issueId, runId, sessionId } = this.#input.identity;
    const identity: PrpIdentity = {
      schema: "paperclip.prp.identity.v1",
      companyId,
      issueId,
      runId,
      environmentLeaseId: runId,
      runnerInstanceId: this.#events.source.sourceInstanceId,
      normalizedSessionId: sessionId,
      driverSessionId: sessionId,
    };
    const capabilities: PrpCapabilities = {
      schema: "paperclip.prp.capabilities.v1",
      sessionReusePolicy: "reuse_per_issue",
      driver: { kind: this.#backend.kind, version: version.slice(0, 80) },
      steer: false,
      interrupt: true,
      resume: canResume,
      runtimeRequests: false,
      structuredResult: true,
      typedEvents: true,
    };
    return { providerSessionId: id, model, identity, capabilities };
  }

  async #turn(native: NativeSession, text: string): Promise<SessionOutcome> {
    const events = this.#events;
    const turnId = `${this.#input.identity.runId}.${++this.#turns}`;
    this.#signal.throwIfAborted();
    events.phase("agent_working");
    events.turnId = turnId;
    events.emit({ eventType: "turn.started", payload: { prompt: clip(events.redactor.text(text), 65_536) } });
    const outcome = { ...this.#judge(await this.#bound(native, native.runTurn(text))), turnId };
    events.emit({ eventType: `turn.${outcome.turnState}`, payload: { ...outcome.failure } });
    events.turnId = undefined;
    return outcome;
  }

  /** Waits for a turn, and interrupts one that is aborted or goes on long after its report. */
  async #bound(native: NativeSession, turn: Promise<TurnOutcome>): Promise<TurnOutcome> {
    const over = new AbortController();
    const aborted = new Promise<void>((resolve) =>
      this.#signal.addEventListener("abort", () => resolve(), { signal: over.signal }),
    );
    const lingered = this.#reported.promise.then(() => sleep(REPORT_GRACE_MS, undefined, { signal: over.signal }));
    const outcome = await Promise.race([turn, aborted, lingered]).finally(() => over.abort());
    if (outcome) return outcome;
    // The harness is closed next, whether or not it obeys.
    native.interrupt().catch(() => {});
    await Promise.race([turn, sleep(INTERRUPT_GRACE_MS, undefined, { ref: false })]);
    return { state: "interrupted" };
  }

  #judge(outcome: TurnOutcome): SessionOutcome {
    const result = this.#result;
    // Work that was reported is checked even if its last tokens went over the budget.
    const spentAfterReport = result && this.#signal.reason === this.#overBudget.signal.reason;
    if (this.#signal.aborted && !spentAfterReport) return cutShort(this.#signal.reason, result);
    if (outcome.state === "failed") return { turnState: "failed", result, failure: outcome.failure };
    if (outcome.state === "completed" || result) return { turnState: outcome.state, result };
    return {
      turnState: "interrupted",
      result,
      failure: { code: "turn_interrupted", message: "The harness ended the turn early." },
    };
  }

  #accept(report: RunResult): string {
    const result = this.#events.redactor.value(report);
    result.summary = clip(result.summary, 12_000);
    if (this.#events.turnId === undefined) throw new Error("No turn is open, so there is nothing to report on.");
    if (!this.#result) {
      this.#result = result;
      this.#events.emit({ eventType: "run.result.proposed", payload: result });
      this.#reported.resolve();
    } else if (canonicalJson(result) !== canonicalJson(this.#result))
      throw new Error("You have already reported. End your turn now.");
    return "Your report is recorded. End your turn now; Bulldog saves your work and takes it from here.";
  }

  #charge(sample: UsageSample): void {
    const meter = this.#meter;
    if (!meter.add(sample)) return;
    const usage = {
      provider: this.#backend.kind,
      model: this.#native?.model ?? null,
      cumulative: meter.cumulative,
      runDelta: meter.run,
    };
    this.#events.emit({
      eventType: "usage.reported",
      payload: { usage, costKnown: meter.costKnown } satisfies UsageReport,
    });
    if (billableTokens(meter.run) < this.#input.tokensLeft) return;
    this.#overBudget.abort(new BulldogError("token_budget_spent", "The issue has used up its tokens (--max-tokens)."));
  }
}
