import { BulldogError } from "../protocol/errors.ts";
import type { AppendReceipt, ControlPlanePort, ReplayPage } from "../protocol/port.ts";
import type { PrpEvent } from "../protocol/prp/event.ts";
import type { ToolResult } from "../protocol/tools.ts";
import type { Call, Link } from "./link.ts";

export interface LinkPortOptions {
  /** Aborted once the run's harness is gone. The few events that remain go into the reserve of a full outbox. */
  ending?: AbortSignal;
  /** Writes to the outbox in the completion's own transaction. */
  withCompletion?(): void;
  /** Called once the completion is on disk. */
  onCompleted?(): void;
}

/** The port over the outbox and the link. */
export function createLinkPort(link: Link, options: LinkPortOptions = {}): ControlPlanePort {
  let openedId: string | undefined;
  let refusal: unknown;
  /** The terminal event is journaled with the completion, so that no crash leaves a run with two. */
  const closing: Call[] = [];
  const runId = (): string => {
    if (openedId === undefined) throw new BulldogError("native_run_not_open", "Open the run first.");
    return openedId;
  };
  const call = (...made: Call): Promise<unknown> => link.call(runId(), ...made);
  const appendEvents = async (events: PrpEvent[]): Promise<AppendReceipt> =>
    (await call("appendEvents", events)) as AppendReceipt;
  return {
    async openRun(input) {
      const { answer } = await link.journal(input.identity.runId, [["openRun", input]]);
      // With the server away the run goes ahead, and a refusal would show at its first event.
      await Promise.race([answer, link.drained()]);
      openedId = input.identity.runId;
    },
    appendEvents,
    appendEvent: (event) => appendEvents([event]),
    async enqueueEvents(events) {
      if (refusal) throw refusal;
      if (closing.length > 0 || events.some(({ eventType }) => eventType === "run.terminal"))
        return void closing.push(["appendEvents", events]);
      const { answer } = await link.journal(runId(), [["appendEvents", events]]);
      answer.catch((error) => {
        refusal ??= error;
      });
      await link.whenRoom(options.ending);
    },
    replayEvents: async (input) => (await call("replayEvents", input)) as ReplayPage,
    callTool: async (input) => (await call("callTool", input)) as ToolResult,
    loadHandoff: async () => (await call("loadHandoff", null)) as string | null,
    async completeRun(input) {
      const calls: Call[] = [...closing.splice(0), ["completeRun", input]];
      const { answer } = await link.journal(runId(), calls, options.withCompletion);
      options.onCompleted?.();
      await answer;
    },
  };
}
