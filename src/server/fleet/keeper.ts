import { setTimeout as sleep } from "node:timers/promises";
import type { Environment } from "../../environments/environment.ts";
import { log } from "../../host/log.ts";
import { countWork, unfinishedRuns } from "../../store/runs/runs.ts";
import type { Context } from "../context.ts";
import type { RunnerHub } from "./runner-hub.ts";

const TICK_MS = 500;
const RENEW_TICKS = 120;
/** A runner that lives and has not dialled for a minute is frozen. */
const FROZEN_TICKS = 120;

/**
 * Renews the runner's lease, and ends a runner that is frozen, or outdated and idle, so that a new one can start.
 * Resolves once a drain that was asked for is complete.
 */
export async function keepRunner({ db }: Context, hub: RunnerHub, environment: Environment): Promise<void> {
  let away = 0;
  for (let tick = 1; ; tick++) {
    await sleep(TICK_MS, undefined, { ref: false });
    try {
      if (tick % RENEW_TICKS === 0) await hub.renew();
      if (hub.isAskedToDrain && (await countWork(db)).running === 0) return;
      away = hub.isConnected || !(await environment.adopt()) ? 0 : away + 1;
      if (away === 0 && !hub.isOutdated) continue;
      // This read also shows that the store is up: without it no runner can be admitted.
      const isIdle = (await unfinishedRuns(db)).length === 0;
      if (away > FROZEN_TICKS) log("The runner does not answer, so it is replaced");
      else if (!(hub.isOutdated && isIdle)) continue;
      await environment.release();
      away = 0;
    } catch (error) {
      away = 0;
      log("The runner could not be looked after", error);
    }
  }
}
