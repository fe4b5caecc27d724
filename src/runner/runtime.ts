// The session runtime: one run from `openRun` to `completeRun`, against any port and any backend.
import prettyMs from "pretty-ms";
import { Redactor } from "../host/redact.ts";
import type { NativeSessionBackend } from "../protocol/backend.ts";
import { BulldogError } from "../protocol/errors.ts";
import type { CompleteRunInput, ControlPlanePort } from "../protocol/port.ts";
import type { Proof } from "../protocol/proof.ts";
import type { PrpCommand } from "../protocol/prp/command.ts";
import type { TerminalState } from "../protocol/prp/result.ts";
import type { RunIdentity, SessionInput } from "../protocol/run-input.ts";
import { clip } from "../protocol/text.ts";
import { EventWriter } from "./event-writer.ts";
import { Liaison } from "./liaison.ts";
import { Session, type SessionOutcome } from "./session.ts";

const MAX_FAILURE_CHARACTERS = 16_000;

export interface RunOutcome extends SessionOutcome {
  proof?: Proof;
  /** The run was cancelled after its turn had ended. */
  cancelled?: boolean;
}

export interface RunFrame {
  port: ControlPlanePort;
  identity: RunIdentity;
  backendKind: string;
  redactor: Redactor;
  /** Abort it with a `BulldogError`. The code `cancelled` cancels the run, and any other fails it. */
  signal: AbortSignal;
}

function terminalOf({ turnState, result, failure, cancelled }: RunOutcome): TerminalState {
  return {
    schema: "paperclip.prp.terminal.v1",
    turnTerminalState: turnState,
    runTerminalState: cancelled || turnState === "cancelled" ? "cancelled" : failure ? "failed" : "succeeded",
    // PRP has no value for "nothing was reported". The server reads that from the absent result.
    reportedWorkDisposition: result?.reportedWorkDisposition ?? "needs_review",
  };
}

/** Opens a run, lets `work` fill it with events, and completes it with the outcome. */
export async function frameRun(
  frame: RunFrame,
  work: (events: EventWriter, signal: AbortSignal) => Promise<RunOutcome>,
): Promise<CompleteRunInput> {
  const { port, identity, backendKind, redactor } = frame;
  const events = new EventWriter(port, identity, redactor);
  const refused = new AbortController();
  events.refused.catch((error) => refused.abort(error));
  await port.openRun({ identity, backendKind, sourceInstanceId: events.source.sourceInstanceId });
  const outcome = redactor.value(await work(events, AbortSignal.any([frame.signal, refused.signal])));
  if (outcome.failure) outcome.failure.message = clip(outcome.failure.message, MAX_FAILURE_CHARACTERS);
  const terminal = terminalOf(outcome);
  events.emit({ eventType: "run.terminal", payload: { ...terminal, failure: outcome.failure } });
  await events.flush();
  const { result, turnId, failure, proof } = outcome;
  const completion = { result, terminal, turnId, failure, proof, callerResultId: identity.runId };
  await port.completeRun(completion);
  return completion;
}

/** Runs `work` under a signal that also aborts once a run's time is up. Waiting for a person takes none of it. */
export async function withTimeout<T>(
  timeoutMs: number,
  liaison: Liaison,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const expired = new AbortController();
  const reason = new BulldogError("run_timeout", `The run took longer than ${prettyMs(timeoutMs)} (--timeout).`);
  const began = performance.now();
  const check = (): void => {
    const left = timeoutMs + liaison.waitedMs - (performance.now() - began);
    if (left > 0) timer = setTimeout(check, Math.max(left, 50));
    else expired.abort(reason);
  };
  let timer = setTimeout(check, timeoutMs);
  return work(AbortSignal.any([signal, expired.signal])).finally(() => clearTimeout(timer));
}

export interface ExecuteSessionOptions {
  port: ControlPlanePort;
  backend: NativeSessionBackend;
  input: SessionInput;
  /** Values to redact from every event. */
  secrets?: string[];
  /** Cancels the run. */
  signal?: AbortSignal;
  /** Is given the function that takes `turn.steer`, `turn.interrupt` and `request.resolve` commands. */
  onCommand?(obey: (command: PrpCommand) => Promise<void>): void;
  /** How long a question may keep the harness waiting before the run yields. 15 minutes by default. */
  patienceMs?: number;
}

/** Runs one session with no workspace of Bulldog's, for programs that embed the runtime. */
export function executeSession({
  port,
  backend,
  input,
  secrets,
  signal,
  onCommand,
  patienceMs,
}: ExecuteSessionOptions): Promise<CompleteRunInput> {
  const cancelled = new AbortController();
  const cancel = (): void => cancelled.abort(new BulldogError("cancelled", "The run was cancelled."));
  signal?.addEventListener("abort", cancel);
  if (signal?.aborted) cancel();
  const frame = {
    port,
    identity: input.identity,
    backendKind: backend.kind,
    redactor: new Redactor(secrets),
    signal: cancelled.signal,
  };
  return frameRun(frame, (events, outer) => {
    const liaison = new Liaison(events, input.unread, patienceMs);
    onCommand?.((command) => liaison.obey(command));
    return withTimeout(input.timeoutMs, liaison, outer, (inner) =>
      new Session(backend, input, { port, events, liaison, signal: inner }).run(),
    );
  }).finally(() => signal?.removeEventListener("abort", cancel));
}
