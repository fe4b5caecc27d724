import { setTimeout as sleep } from "node:timers/promises";
import type { LocalEnvironment } from "../environments/local.ts";
import { log } from "../host/log.ts";
import { unfinishedRuns } from "../store/runs.ts";
import type { Context } from "./context.ts";
import type { RunnerHub } from "./runner-hub.ts";

const TICK_MS = 1000;
const RENEW_TICKS = 60;
/** A runner that lives and has not dialled for this long is frozen. */
const FROZEN_TICKS = 60;

/** Renews the runner's lease, and ends a runner that has drained or frozen so that a new one can start. */
export async function keepRunner({ db }: Context, hub: RunnerHub, environment: LocalEnvironment): Promise<never> {
  let away = 0;
  for (let tick = 1; ; tick++) {
    await sleep(TICK_MS, undefined, { ref: false });
    try {
      if (tick % RENEW_TICKS === 0) await hub.renew();
      away = hub.isConnected || environment.runnerPid === null ? 0 : away + 1;
      if (away === 0 && !hub.isDraining) continue;
      // This read also shows that the store is up: without it no runner can be admitted.
      const isIdle = (await unfinishedRuns(db)).length === 0;
      if (away > FROZEN_TICKS) log("The runner does not answer, so it is replaced");
      if (away > FROZEN_TICKS || (hub.isDraining && isIdle)) await environment.release();
    } catch (error) {
      away = 0;
      log("The runner could not be looked after", error);
    }
  }
}
