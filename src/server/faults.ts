import { setTimeout as sleep } from "node:timers/promises";
import { log } from "../host/log.ts";
import { isDataFault } from "../store/faults.ts";
import { parkUnreadable } from "../store/unreadable.ts";
import type { Context } from "./context.ts";

const PAUSE_MS = 500;

/** After a fault that a damaged row could explain, looks for the issue that has one. */
export function isolateFaults({ db, changes }: Context): void {
  let isLooking = false;
  changes.on("fault", async (error) => {
    if (isLooking || !isDataFault(error)) return;
    isLooking = true;
    const parked = await parkUnreadable(db).catch((cause) => log("Damaged issues could not be set aside", cause));
    for (const issueId of parked ?? []) changes.state(issueId);
    await sleep(PAUSE_MS, undefined, { ref: false });
    isLooking = false;
  });
}
