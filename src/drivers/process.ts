import { StringDecoder } from "node:string_decoder";
import { setTimeout as sleep } from "node:timers/promises";
import { unlessAborted } from "../host/abort.ts";
import { exitError, launch, type Place, Tail } from "../host/launch.ts";
import { MAX_LINE_BYTES, readLines } from "../host/lines.ts";
import type { SessionSink } from "../protocol/backend.ts";
import { cutNesting } from "../protocol/canonical.ts";
import { deferred } from "../protocol/deferred.ts";
import { BulldogError } from "../protocol/errors.ts";
import { clip } from "../protocol/text.ts";

/** How long a harness gets to save its conversation once its input is closed. */
const EXIT_GRACE_MS = 1500;

/** A top-level id, before or after the bulk of a message, makes it a request or a response. */
const HAS_ID = /^\s*\{[^{[]*"id"\s*:|"id"\s*:[^{}[\]]*\}\s*$/;

export type Message = Record<string, unknown>;

/** A harness that speaks one JSON object a line on stdio. */
export interface HarnessProcess {
  send(message: unknown): void;
  /** Resolves, with the reason as an error, once the harness has ended and its output has been read. */
  ended: Promise<BulldogError>;
  close(): Promise<void>;
}

function parseMessage(line: string): Message | undefined {
  try {
    return line.trimStart().startsWith("{") ? (cutNesting(JSON.parse(line)) as Message) : undefined;
  } catch {
    return undefined;
  }
}

export interface HarnessOptions {
  graceMs?: number;
  /** Is shown each line that is not JSON. One that it does not take becomes a diagnostic. */
  takesLine?(line: string): boolean;
}

export function startHarness(
  command: string[],
  place: Place,
  sink: SessionSink,
  onMessage: (message: Message) => void,
  { graceMs = EXIT_GRACE_MS, takesLine }: HarnessOptions = {},
): HarnessProcess {
  const child = launch(command, place);
  const errors = new Tail(4000, child.stderr, place.redactor);
  const { trace } = place;
  if (trace) {
    const decoder = new StringDecoder();
    child.stderr.on("data", (chunk: Buffer) => trace("stderr", decoder.write(chunk)));
  }
  const note = (message: string): void => sink.emit({ eventType: "harness.diagnostic", payload: { message } });
  const tooLarge = deferred();
  let fault: BulldogError | undefined;
  const reading = readLines(child.stdout, {
    line(line) {
      trace?.("read", line);
      const message = parseMessage(line);
      if (message) onMessage(message);
      else if (line.trim() && !takesLine?.(line)) note(clip(sink.redact(line), 2000));
    },
    oversized(bytes, ends) {
      note(`[cut: the harness sent a message of ${bytes} bytes, which is over the limit]`);
      if (!HAS_ID.test(ends)) return;
      // One side would wait for ever for what was cut.
      const message = `The harness was ended, because it sent a request or response of ${bytes} bytes and the limit is ${MAX_LINE_BYTES}.`;
      fault = new BulldogError("harness_exited", message);
      tooLarge.resolve();
    },
    backpressure: () => sink.backpressure(),
  }).catch((error: Error) => note(`The harness's output could not be read: ${error.message}`));

  const stop = async (): Promise<void> => {
    child.stdin.end();
    await Promise.race([child.exited, sleep(graceMs, undefined, { ref: false })]);
    await child.stop();
  };
  const ended = Promise.race([child.exited, reading, tooLarge.promise]).then(async () => {
    await stop().catch(() => {});
    await reading;
    return fault ?? exitError(await child.exited, "harness_exited", "The harness", errors);
  });
  const send = (message: unknown): void => {
    const line = JSON.stringify(message);
    trace?.("sent", line);
    child.stdin.write(`${line}\n`);
  };
  return { send, ended, close: stop };
}

/** Runs a harness's opening exchange. If that fails or is aborted, the harness is ended before this rejects. */
export async function whileOpening<T>(
  harness: HarnessProcess,
  signal: AbortSignal,
  open: () => Promise<T>,
): Promise<T> {
  // This comes ahead of what the exchange makes of the exit.
  const exit = deferred<never>();
  void harness.ended.then(exit.reject);
  try {
    return await unlessAborted(signal, Promise.race([exit.promise, open()]));
  } catch (error) {
    await harness.close();
    throw error;
  }
}
