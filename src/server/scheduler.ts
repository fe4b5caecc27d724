import type { LocalEnvironment } from "../environments/local.ts";
import { log } from "../host/log.ts";
import { openFinalizations } from "../store/finalizations.ts";
import { countWork, startNextRun } from "../store/runs.ts";
import { brief } from "./brief.ts";
import type { Context } from "./context.ts";
import { finalize } from "./finalizer.ts";
import type { RunnerHub } from "./runner-hub.ts";
import type { Tickets } from "./tickets.ts";

const CONCURRENCY = 4;
const SWEEP_MS = 250;

export interface Fleet {
  hub: RunnerHub;
  tickets: Tickets;
  environment: LocalEnvironment;
}

/**
 * Moves all work on. It keeps no plan of its own: each pass reads from the store what is due, so the pass after
 * a restart is the same as any other.
 */
export class Scheduler {
  /** When a pass last found work running or queued. */
  busyAt = Date.now();
  readonly #context: Context;
  readonly #fleet: Fleet;
  readonly #finalizing = new Set<string>();
  #isPassing = false;
  #isDue = false;
  #isStopped = false;

  constructor(context: Context, fleet: Fleet) {
    this.#context = context;
    this.#fleet = fleet;
    const poke = (): void => void this.#run();
    context.changes.on("work", poke).once("stopping", () => {
      this.#isStopped = true;
    });
    setInterval(poke, SWEEP_MS).unref();
    poke();
  }

  async #run(): Promise<void> {
    this.#isDue = true;
    if (this.#isPassing) return;
    this.#isPassing = true;
    while (this.#isDue && !this.#isStopped) {
      this.#isDue = false;
      await this.#pass().catch((error) => log("Work could not be moved on", error));
    }
    this.#isPassing = false;
  }

  async #pass(): Promise<void> {
    const { db, changes } = this.#context;
    const { hub, tickets, environment } = this.#fleet;
    const { running, queued } = await countWork(db);
    if (running + queued === 0) return;
    this.busyAt = Date.now();
    await this.#finalizeAll();
    const { runnerId } = hub;
    if (!runnerId) return environment.ensureRunner(() => tickets.issue());
    const started = queued > 0 && (await startNextRun(db, { runnerId, concurrency: CONCURRENCY, brief }));
    await hub.sendCommands();
    if (started) changes.state(started.issue_id);
  }

  async #finalizeAll(): Promise<void> {
    const busy = new Set(this.#finalizing);
    for (const finalization of await openFinalizations(this.#context.db)) {
      const { run_id } = finalization;
      if (busy.has(run_id)) continue;
      this.#finalizing.add(run_id);
      finalize(this.#context, finalization)
        .catch((error) => log(`Run ${run_id} could not be finalized`, error))
        .finally(() => this.#finalizing.delete(run_id));
    }
  }
}
