import { setTimeout as sleep } from "node:timers/promises";
import { unlessAborted } from "../host/abort.ts";
import type {
  NativeSession,
  NativeSessionBackend,
  OpenSessionInput,
  RuntimeRequest,
  TurnOutcome,
  UsageSample,
} from "../protocol/backend.ts";
import { deferred } from "../protocol/deferred.ts";
import type { EventDraft } from "../protocol/draft.ts";
import { BulldogError, type Failure, toFailure } from "../protocol/errors.ts";
import type { ControlPlanePort } from "../protocol/port.ts";
import type { PrpCapabilities, PrpIdentity } from "../protocol/prp/fixture.ts";
import type { RunResult, TurnState } from "../protocol/prp/result.ts";
import { billableTokens, type UsageReport } from "../protocol/prp/usage.ts";
import type { SessionInput } from "../protocol/run-input.ts";
import { isBudgetStop, overspent, UNPRICED } from "../protocol/spend.ts";
import { clip } from "../protocol/text.ts";
import type { EventWriter } from "./event-writer.ts";
import type { Liaison } from "./liaison.ts";
import { yieldTo } from "./report-tools.ts";
import type { Folders } from "./server-tools.ts";
import { offerTools } from "./tool-bridge.ts";
import { Toolbox } from "./toolbox.ts";
import { UsageMeter } from "./usage-meter.ts";

/** How long a turn may go on after its report. */
const REPORT_GRACE_MS = 30_000;
const INTERRUPT_GRACE_MS = 2000;
/** Longer, because the harness is to go on afterwards. */
const REPLACE_GRACE_MS = 10_000;
/** After these, a question that the harness was waiting on stays open for a later run. */
const PAUSES = new Set(["unanswered", "runner_stopped"]);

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

export interface Surroundings {
  port: ControlPlanePort;
  events: EventWriter;
  liaison: Liaison;
  signal: AbortSignal;
  folders?: Folders;
  /** Stores the outcome that stands if this process dies, or null for none. */
  checkpoint?(outcome: SessionOutcome | null): Promise<void>;
}

/** One run's conversation with a harness: open or resume, a turn and any that follow from it, and close. */
export class Session {
  readonly #heard = deferred();
  /** Resolves at the first thing that the harness says or does. */
  readonly heard: Promise<void> = this.#heard.promise;
  readonly #backend: NativeSessionBackend;
  readonly #input: SessionInput;
  readonly #events: EventWriter;
  readonly #overBudget = new AbortController();
  readonly #signal: AbortSignal;
  readonly #port: ControlPlanePort;
  readonly #liaison: Liaison;
  readonly #toolbox: Toolbox;
  #meter: UsageMeter;
  #native: NativeSession | undefined;
  #turns = 0;

  constructor(
    backend: NativeSessionBackend,
    input: SessionInput,
    { port, events, liaison, signal, folders, checkpoint }: Surroundings,
  ) {
    this.#backend = backend;
    this.#input = input;
    this.#events = events;
    this.#signal = AbortSignal.any([signal, this.#overBudget.signal, liaison.signal]);
    this.#port = port;
    this.#liaison = liaison;
    this.#toolbox = new Toolbox(input, events, port, folders);
    liaison.onWaiting = (isWaiting) => void checkpoint?.(isWaiting ? this.#paused() : null).catch(() => {});
    liaison.onAnswer = () => this.#toolbox.answered();
    void this.#toolbox.reported.then(() => {
      liaison.steerable = undefined;
    });
    this.#meter = new UsageMeter(input.conversation?.used ?? null);
  }

  /** Resolves once the harness's processes are gone, and rejects only if they cannot be ended. */
  async run(): Promise<SessionOutcome> {
    const tools = await offerTools(this.#toolbox.tools);
    try {
      const { native, prompt } = await this.#open(tools.endpoint);
      return await this.#converse(native, prompt);
    } catch (error) {
      const outcome = cutShort(error, this.#toolbox.result);
      this.#events.emit({ eventType: "session.failed", payload: { ...outcome.failure } });
      return outcome;
    } finally {
      tools.close();
      this.#liaison.endTurn(false);
      await this.#native?.close();
      if (this.#native) this.#events.emit({ eventType: "session.closed", payload: {} });
    }
  }

  async #open(
    tools: OpenSessionInput["tools"],
  ): Promise<{ native: NativeSession; prompt: (string | null | undefined)[] }> {
    const events = this.#events;
    const { conversation, envelope } = this.#input;
    let isHeard = false;
    const sink = {
      emit: (draft: EventDraft) => {
        if (!draft.eventType.endsWith("diagnostic")) {
          this.#liaison.heard();
          // Resolving a promise again is slow enough to show in a flood.
          if (!isHeard) this.#heard.resolve();
          isHeard = true;
        }
        events.emit(draft);
      },
      usage: (sample: UsageSample) => this.#charge(sample),
      ask: async (request: RuntimeRequest) =>
        events.turnId === undefined || this.#signal.aborted
          ? ({ type: "cancelled" } as const)
          : this.#liaison.ask(request),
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
    if (resumed) return { native, prompt: [envelope.update ?? envelope.brief] };
    const handoff = conversation || envelope.update !== null ? this.#port.loadHandoff?.() : undefined;
    return { native, prompt: [envelope.brief, handoff && (await this.#unlessAborted(handoff)), envelope.update] };
  }

  #startAfresh(error: unknown): undefined {
    const { code, message } = toFailure(error);
    if (code !== "resume_failed") throw error;
    this.#meter = new UsageMeter(null);
    const payload = { code, message: `The conversation could not be resumed, so a fresh one starts. ${message}` };
    this.#events.emit({ eventType: "runner.diagnostic", payload });
    return undefined;
  }

  #describe({ id, model, version, canResume, steer }: NativeSession): Record<string, unknown> {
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
      steer: steer !== undefined,
      interrupt: true,
      resume: canResume,
      runtimeRequests: true,
      structuredResult: true,
      typedEvents: true,
    };
    return { providerSessionId: id, model, identity, capabilities };
  }

  /** A person's interrupt or message earns another turn, and a turn with no report earns one reminder. */
  async #converse(native: NativeSession, opening: (string | null | undefined)[]): Promise<SessionOutcome> {
    const liaison = this.#liaison;
    let parts = opening;
    let isReminded = false;
    for (;;) {
      if (liaison.isInterrupted) await this.#unlessAborted(liaison.resume());
      if (this.#isPaused) return this.#pause();
      const outcome = await this.#turn(native, [...parts, ...liaison.takeQueued()].filter(Boolean).join("\n\n"));
      if (outcome.result || outcome.failure || outcome.turnState === "cancelled") return outcome;
      const hasNews = liaison.isInterrupted || liaison.hasQueued;
      if (!hasNews && isReminded) return outcome;
      isReminded ||= !hasNews;
      parts = hasNews ? [] : [REMINDER];
    }
  }

  async #turn(native: NativeSession, text: string): Promise<SessionOutcome> {
    const [events, liaison] = [this.#events, this.#liaison];
    const turnId = `${this.#input.identity.runId}.${++this.#turns}`;
    this.#signal.throwIfAborted();
    events.phase("agent_working");
    events.turnId = turnId;
    events.emit({ eventType: "turn.started", payload: { prompt: clip(events.redactor.text(text), 65_536) } });
    liaison.steerable = native;
    const reasoning = this.#turns === 1 ? this.#input.reasoning : undefined;
    const outcome = { ...(await this.#bound(native, native.runTurn(text, { reasoning }))), turnId };
    liaison.endTurn(false);
    events.emit({ eventType: `turn.${outcome.turnState}`, payload: { ...outcome.failure } });
    events.turnId = undefined;
    return outcome;
  }

  /** Resolves with nothing if the run is aborted first. */
  #unlessAborted<T>(work: Promise<T>): Promise<T | undefined> {
    return unlessAborted(this.#signal, work).catch((error) =>
      this.#signal.aborted ? undefined : Promise.reject(error),
    );
  }

  /** Waits for a turn, and ends one that is aborted, interrupted by a person, or goes on long after its report. */
  async #bound(native: NativeSession, turn: Promise<TurnOutcome>): Promise<SessionOutcome> {
    const liaison = this.#liaison;
    const lingered = this.#toolbox.reported.then(() => sleep(REPORT_GRACE_MS, undefined, { ref: false }));
    const outcome = await this.#unlessAborted(Promise.race([turn, lingered, liaison.interrupted]));
    if (outcome) return this.#judge(outcome);
    native.interrupt().catch(() => {});
    const paused = this.#isPaused && this.#pause();
    liaison.endTurn(false);
    const goesOn = liaison.isInterrupted && !this.#signal.aborted && !this.#toolbox.result;
    const grace = sleep(goesOn ? REPLACE_GRACE_MS : INTERRUPT_GRACE_MS, undefined, { ref: false });
    // A harness that does not obey is closed, and a later run takes over.
    const obeyed = await Promise.race([turn, grace]);
    if (paused) return paused;
    if (!goesOn || !obeyed || this.#signal.aborted) return this.#judge({ state: "interrupted" });
    if (obeyed.state === "failed") return this.#judge(obeyed);
    liaison.heard();
    return { turnState: "interrupted", result: this.#toolbox.result };
  }

  get #isPaused(): boolean {
    return this.#signal.aborted && this.#liaison.isWaiting && PAUSES.has(toFailure(this.#signal.reason).code);
  }

  #paused(): SessionOutcome {
    const awaited = { kind: "response_wake", summary: "Waiting for a person's answer." } as const;
    return { turnState: "interrupted", result: this.#toolbox.result ?? yieldTo(awaited, this.#input.contract) };
  }

  #pause(): SessionOutcome {
    this.#liaison.endTurn(true);
    return this.#paused();
  }

  #judge(outcome: TurnOutcome): SessionOutcome {
    const isCompleted = outcome.state === "completed" && !this.#signal.aborted;
    if (isCompleted || this.#toolbox.result) this.#liaison.heard();
    if (isCompleted && !this.#liaison.hasQueued) this.#toolbox.yieldIfWaiting();
    const { result } = this.#toolbox;
    // Work that was reported is checked even if its last tokens went over the budget.
    const spentAfterReport = result && isBudgetStop(toFailure(this.#signal.reason));
    if (this.#signal.aborted && !spentAfterReport) return cutShort(this.#signal.reason, result);
    if (outcome.state === "failed") return { turnState: "failed", result, failure: outcome.failure };
    if (outcome.state === "completed" || result) return { turnState: outcome.state, result };
    return {
      turnState: "interrupted",
      result,
      failure: { code: "turn_interrupted", message: "The harness ended the turn early." },
    };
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
    const { tokensLeft, costLeftUsd } = this.#input;
    const costUsd = costLeftUsd === undefined ? null : costLeftUsd - meter.run.providerCostUsd;
    const isBlind = sample.isUnpriced && costUsd !== null;
    const spent = isBlind ? UNPRICED : overspent({ tokens: tokensLeft - billableTokens(meter.run), costUsd });
    if (spent) this.#overBudget.abort(new BulldogError(spent.code, spent.message));
  }
}
