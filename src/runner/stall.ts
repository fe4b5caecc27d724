// Tells a turn that has stalled from one that is only silent.
import { setTimeout as sleep } from "node:timers/promises";
import prettyMs from "pretty-ms";
import type { NativeSession, NativeSessionBackend, SessionSink, TurnOutcome } from "../protocol/backend.ts";
import { BulldogError, toFailure } from "../protocol/errors.ts";

export interface StallLimits {
  /** After this much silence a harness that can be asked is asked, and has as long again to answer. */
  beatMs: number;
  /** How many beats of silence one that cannot be asked may keep, while no tool call or subagent of its own is running. */
  silentBeats: number;
  /** How many beats a harness gets to open its session. */
  openingBeats: number;
}

const LIMITS: StallLimits = { beatMs: 15_000, silentBeats: 80, openingBeats: 20 };
/** One bad answer may only mean that the turn's end is on its way. */
const BAD_PROBES = 2;

/** Signs of life, read from what a driver does with its sink. */
class Pulse {
  silentBeats = 0;
  badProbes = 0;
  /** Waits that are Bulldog's or a person's, and no fault of the harness. */
  waits = 0;
  readonly tools = new Set<string | undefined>();

  watch(sink: SessionSink): SessionSink {
    return {
      ...sink,
      emit: (draft) => {
        this.silentBeats = this.badProbes = 0;
        if (/^(tool\.execution|delegation)\.started$/.test(draft.eventType)) this.tools.add(draft.itemId);
        if (/^(tool\.execution|delegation)\.completed$/.test(draft.eventType)) this.tools.delete(draft.itemId);
        sink.emit(draft);
      },
      ask: (request) => this.#excuse(sink.ask(request)),
      // Drivers ask this after every read, so it also shows output that becomes no event.
      backpressure: () => {
        this.silentBeats = 0;
        const full = sink.backpressure();
        return full && this.#excuse(full);
      },
    };
  }

  #excuse<T>(wait: Promise<T>): Promise<T> {
    this.waits += 1;
    return wait.finally(() => {
      this.waits -= 1;
    });
  }
}

const stall = (what: string, ms: number): BulldogError =>
  new BulldogError("turn_stalled", `The harness ${what} for ${prettyMs(ms)}.`);

/** Resolves, with the outcome to give it, only if the turn will never end by itself. */
async function watchTurn(
  native: NativeSession,
  pulse: Pulse,
  limits: StallLimits,
  signal: AbortSignal,
): Promise<TurnOutcome> {
  const { beatMs, silentBeats } = limits;
  const beat = (): Promise<undefined> => sleep(beatMs, undefined, { signal });
  pulse.silentBeats = pulse.badProbes = 0;
  pulse.tools.clear();
  for (;;) {
    await beat();
    if (pulse.waits > 0) pulse.silentBeats = pulse.badProbes = 0;
    else if (++pulse.silentBeats === 1) continue;
    else if (native.probe) {
      // An error is an answer too: the harness is alive, and does not know the question.
      const isRunning = await Promise.race([native.probe().catch(() => true), beat()]);
      pulse.badProbes = isRunning ? 0 : pulse.badProbes + 1;
      if (pulse.badProbes < BAD_PROBES) continue;
      if (isRunning === false) return { state: "completed" };
      return { state: "failed", failure: toFailure(stall("did not answer", 2 * BAD_PROBES * beatMs)) };
    } else if (pulse.silentBeats > silentBeats && pulse.tools.size === 0)
      return { state: "failed", failure: toFailure(stall("sent nothing and ran no tool", silentBeats * beatMs)) };
  }
}

/** The same backend, but an opening or a turn that hangs is ended, and a turn whose end was lost is completed. */
export function watchForStalls(backend: NativeSessionBackend, limits: StallLimits = LIMITS): NativeSessionBackend {
  return {
    kind: backend.kind,
    async openSession(input) {
      const pulse = new Pulse();
      const hung = new AbortController();
      const openingMs = limits.openingBeats * limits.beatMs;
      const timer = setTimeout(() => hung.abort(stall("did not open a session", openingMs)), openingMs);
      const native = await backend
        .openSession({ ...input, sink: pulse.watch(input.sink), signal: AbortSignal.any([input.signal, hung.signal]) })
        .finally(() => clearTimeout(timer));
      const runTurn = native.runTurn.bind(native);
      const closed = new AbortController();
      const close = native.close.bind(native);
      native.runTurn = (...args) => {
        const over = new AbortController();
        const stalled = watchTurn(native, pulse, limits, AbortSignal.any([over.signal, closed.signal]));
        const turn = runTurn(...args);
        return Promise.race([turn, stalled.catch(() => turn)]).finally(() => over.abort());
      };
      native.close = () => {
        closed.abort();
        return close();
      };
      return native;
    },
  };
}
