import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { launch, type Place, Tail } from "../host/launch.ts";
import type { Receipt } from "../protocol/proof.ts";

const OUTPUT_TAIL_BYTES = 16_000;

export type CommandOutcome = Omit<Receipt, "command" | "round" | "commit">;

/** Runs a check or set-up line through `sh`, and leaves none of its processes behind. Rejects only on abort. */
export async function runCommand(
  line: string,
  place: Place,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<CommandOutcome> {
  signal.throwIfAborted();
  const began = performance.now();
  // The shell enters the folder itself, so that one which the agent removed fails the command and not the sandbox.
  const script = 'exec 2>&1 </dev/null; cd "$1" && exec /bin/sh -c "$2"';
  const child = launch(["/bin/sh", "-c", script, "sh", place.cwd, line], {
    ...place,
    cwd: "/",
    env: { ...place.env, CI: "true" },
  });
  const output = new Tail(OUTPUT_TAIL_BYTES, child.stdout, place.redactor);
  const errors = new Tail(OUTPUT_TAIL_BYTES, child.stderr);
  const over = new AbortController();
  const timeout = sleep(timeoutMs, undefined, { signal: AbortSignal.any([signal, over.signal]) }).catch(() => {});
  const exit = await Promise.race([child.exited, timeout]);
  const durationMs = Math.round(performance.now() - began);
  over.abort();
  await child.stop();
  signal.throwIfAborted();
  await Promise.race([
    Promise.allSettled([finished(child.stdout), finished(child.stderr)]),
    sleep(1000, undefined, { ref: false }),
  ]);

  const seen = { exitCode: exit?.code ?? null, output: output.text, outputBytes: output.bytes, durationMs };
  if (!exit) return { ...seen, status: "timed_out" };
  if (exit.error) return { ...seen, status: "unavailable", output: errors.text || exit.error.message };
  return { ...seen, status: exit.code === 0 ? "passed" : "failed" };
}
