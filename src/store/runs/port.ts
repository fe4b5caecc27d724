import { BulldogError } from "../../protocol/errors.ts";
import {
  type AppendReceipt,
  type ControlPlanePort,
  completeRunInput,
  openRunInput,
  replayEventsInput,
} from "../../protocol/port.ts";
import { eventBatch, parseInput } from "../../protocol/port-rules.ts";
import type { PrpEvent } from "../../protocol/prp/event.ts";
import type { RunBinding } from "../rows.ts";
import type { Db } from "../tables.ts";
import { appendEvents } from "./allocator.ts";
import { replayEvents } from "./events.ts";
import { completeRun } from "./results.ts";
import { openRun } from "./runs.ts";

/** The port bound to the store, for one run. It trusts nothing that it is given. */
export function createStorePort(db: Db, binding: RunBinding): ControlPlanePort {
  const append = async (events: PrpEvent[]): Promise<AppendReceipt> => {
    const [outcome] = await appendEvents(db, [{ ...binding, events: parseInput(eventBatch, events) }]);
    if (!outcome || outcome instanceof BulldogError) throw outcome;
    return { disposition: outcome.disposition, highestContiguousSourceSeq: outcome.highestContiguousSourceSeq };
  };
  return {
    openRun: async (input) => openRun(db, binding, parseInput(openRunInput, input)),
    appendEvents: append,
    appendEvent: (event) => append([event]),
    replayEvents: async (input) => replayEvents(db, binding, parseInput(replayEventsInput, input)),
    completeRun: async (input) => void (await completeRun(db, binding, parseInput(completeRunInput, input))),
  };
}
