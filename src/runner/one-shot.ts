import { unlessAborted } from "../host/abort.ts";
import { exitError, launch, type Place, Tail } from "../host/launch.ts";
import type { EventWriter } from "./event-writer.ts";
import type { SessionOutcome } from "./session.ts";

/**
 * Runs a command that speaks no protocol: the prompt goes to its stdin, and its exit code says how the run went.
 * What it prints is logged as text and never read, so no output can pass for a report.
 */
export async function runOneShot(
  command: string[],
  place: Place,
  prompt: string,
  events: EventWriter,
  signal: AbortSignal,
): Promise<SessionOutcome> {
  signal.throwIfAborted();
  events.phase("agent_working");
  // One stream keeps the order of the output, and a secret in one piece for the redactor.
  const child = launch(["/bin/sh", "-c", 'exec "$@" 2>&1', "sh", ...command], place);
  const sandboxErrors = new Tail(4000, child.stderr);
  const wait = (work: unknown): Promise<unknown> => unlessAborted(signal, work).catch(() => {});
  child.stdin.end(`${prompt}\n`);
  const log = async (): Promise<void> => {
    for await (const text of child.stdout.setEncoding("utf8")) {
      events.emit({ eventType: "item.delta", itemId: "output", payload: { text } });
      await wait(events.backpressure());
    }
  };
  const logged = log().catch(() => {});
  await wait(child.exited);
  await child.stop();
  await wait(logged);
  child.stdout.destroy();
  signal.throwIfAborted();
  const exit = await child.exited;
  if (exit.code === 0) return { turnState: "completed", result: null };
  const { code, message } = exitError(exit, "command_failed", "The command", sandboxErrors);
  return { turnState: "failed", result: null, failure: { code, message } };
}
