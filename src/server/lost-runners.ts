import { setTimeout as sleep } from "node:timers/promises";
import prettyMs from "pretty-ms";
import { log } from "../host/log.ts";
import { fenceRunner } from "../store/runners.ts";
import { unfinishedRuns } from "../store/runs.ts";
import { readSettings } from "../store/settings.ts";
import { fromNow } from "../store/tables.ts";
import type { Context } from "./context.ts";
import { failRun } from "./ingest.ts";
import type { RunnerHub } from "./runner-hub.ts";

const TICK_MS = 2000;
/** Time enough for a runner to find its link dead and dial again. */
const RETURN_MS = 60_000;

/** Fences each runner that has been away too long, and ends its runs, so that their issues go on elsewhere. */
export async function endLostRuns(context: Context, upMs: number): Promise<void> {
  const { db, isTeam } = context;
  for (const run of await unfinishedRuns(db)) {
    // A local server replaces its own runner, which then takes its runs up.
    if ((run.runner_company === null && !isTeam) || run.seen_at > fromNow(-2 * TICK_MS)) continue;
    const { runnerTimeout } = await readSettings(db, run.company_id);
    if (upMs < Math.min(runnerTimeout, RETURN_MS) || !(await fenceRunner(db, run.runner_id, fromNow(-runnerTimeout))))
      continue;
    const message = `The runner was away for more than ${prettyMs(runnerTimeout)}.`;
    await failRun(context, { runId: run.id, runnerId: null }, "runner_lost", message);
  }
}

/** Renews the leases of the runners on other hosts. None is blamed for a time when this server was itself away. */
export async function watchRunners(context: Context, hub: RunnerHub): Promise<never> {
  for (let upMs = 0, last = Date.now(); ; last = Date.now()) {
    await sleep(TICK_MS, undefined, { ref: false });
    try {
      await hub.renewRemote();
      upMs = Date.now() - last > 5 * TICK_MS ? 0 : upMs + TICK_MS;
      await endLostRuns(context, upMs);
    } catch (error) {
      upMs = 0;
      log("The runners could not be looked after", error);
    }
  }
}
