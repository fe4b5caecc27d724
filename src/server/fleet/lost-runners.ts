import { setTimeout as sleep } from "node:timers/promises";
import prettyMs from "pretty-ms";
import { log } from "../../host/log.ts";
import { readSettings } from "../../store/company/settings.ts";
import { revokeLease } from "../../store/fleet/runners.ts";
import { unfinishedRuns } from "../../store/runs/runs.ts";
import { fromNow } from "../../store/tables.ts";
import type { Context } from "../context.ts";
import { failRun } from "../runs/ingest.ts";
import type { RunnerHub } from "./runner-hub.ts";

const TICK_MS = 2000;
/** Time enough for a runner to find its link dead and dial again. */
const RETURN_MS = 60_000;

/** By runner: when its lease was last renewed, and for how long this server has watched that stand still. */
type Silences = Map<string, { seenAt: string; ms: number }>;

/**
 * One tick's look. It fences each runner that has been away too long, and ends its runs, so that their issues go on
 * elsewhere. Another replica's clock stamps a renewal, so an old stamp counts only once it has stopped moving.
 */
export async function endLostRuns(context: Context, before: Silences): Promise<Silences> {
  const { db, isTeam } = context;
  const silences: Silences = new Map();
  for (const { id, company_id, runner_id, runner_company, seen_at: seenAt } of await unfinishedRuns(db)) {
    // A local server replaces its own runner, which then takes its runs up.
    if (runner_company === null && !isTeam) continue;
    const last = before.get(runner_id);
    const ms = last?.seenAt === seenAt ? last.ms + TICK_MS : 0;
    silences.set(runner_id, { seenAt, ms });
    if (ms < 2 * TICK_MS) continue;
    const { runnerTimeout } = await readSettings(db, company_id);
    const isLost = ms >= runnerTimeout || (ms >= RETURN_MS && seenAt < fromNow(-runnerTimeout));
    if (!isLost || !(await revokeLease(db, runner_id, seenAt))) continue;
    const message = `The runner was away for more than ${prettyMs(runnerTimeout)}.`;
    await failRun(context, { runId: id, runnerId: null }, "runner_lost", message);
  }
  return silences;
}

/** Renews the leases of the runners on other hosts. None is blamed for a time when this server was itself away. */
export async function watchRunners(context: Context, hub: RunnerHub): Promise<never> {
  for (let silences: Silences = new Map(), last = Date.now(); ; last = Date.now()) {
    await sleep(TICK_MS, undefined, { ref: false });
    try {
      await hub.renewRemote();
      if (Date.now() - last > 5 * TICK_MS) silences.clear();
      silences = await endLostRuns(context, silences);
    } catch (error) {
      silences.clear();
      log("The runners could not be looked after", error);
    }
  }
}
