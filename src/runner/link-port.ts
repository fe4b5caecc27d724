import { BulldogError } from "../protocol/errors.ts";
import type { LinkCall } from "../protocol/link.ts";
import type { AppendReceipt, ControlPlanePort, ReplayPage } from "../protocol/port.ts";
import type { PrpEvent } from "../protocol/prp/event.ts";
import type { Link } from "./link.ts";

/** The port over the outbox and the link. `onComplete` writes to the outbox in the completion's transaction. */
export function createLinkPort(link: Link, onComplete?: () => void): ControlPlanePort {
  let runId: string | undefined;
  let refusal: unknown;
  const call = (method: LinkCall["method"], params: unknown, also?: () => void): Promise<unknown> => {
    if (runId === undefined) throw new BulldogError("native_run_not_open", "Open the run first.");
    return link.call(runId, method, params, also);
  };
  const appendEvents = async (events: PrpEvent[]): Promise<AppendReceipt> =>
    (await call("appendEvents", events)) as AppendReceipt;
  return {
    async openRun(input) {
      // With the server away the run goes ahead, and a refusal would show at its first event.
      await Promise.race([link.call(input.identity.runId, "openRun", input), link.drained()]);
      runId = input.identity.runId;
    },
    appendEvents,
    appendEvent: (event) => appendEvents([event]),
    async enqueueEvents(events) {
      if (refusal) throw refusal;
      call("appendEvents", events).catch((error) => {
        refusal ??= error;
      });
      await link.whenRoom();
    },
    replayEvents: async (input) => (await call("replayEvents", input)) as ReplayPage,
    completeRun: async (input) => void (await call("completeRun", input, onComplete)),
  };
}
