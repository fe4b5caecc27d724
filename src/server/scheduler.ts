import { setTimeout as sleep } from "node:timers/promises";
import type { LocalEnvironment } from "../environments/local.ts";
import { log } from "../host/log.ts";
import { startNextRun } from "../store/dispatch/dispatch.ts";
import { noteDelays } from "../store/dispatch/queue.ts";
import { isDataFault } from "../store/faults.ts";
import { awaitsRelease } from "../store/runs/commands.ts";
import { countWork } from "../store/runs/runs.ts";
import { parkUnreadable } from "../store/unreadable.ts";
import type { Context } from "./context.ts";
import type { RunnerHub } from "./fleet/runner-hub.ts";
import type { Tickets } from "./fleet/tickets.ts";
import { Reconciler } from "./reconciler.ts";
import { brief } from "./runs/brief.ts";
import { Warden } from "./runs/warden.ts";

const SWEEP_MS = 250;
const ISOLATE_PAUSE_MS = 500;

export interface Fleet {
  hub: RunnerHub;
  /** A team server has no runner of its own. */
  local?: { tickets: Tickets; environment: LocalEnvironment };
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
  readonly #reconciler: Reconciler;
  readonly #warden: Warden;
  #isPassing = false;
  #isDue = false;
  #isStopped = false;
  #isIsolating = false;

  constructor(context: Context, fleet: Fleet) {
    this.#context = context;
    this.#fleet = fleet;
    this.#reconciler = new Reconciler(context, (error) => this.#isolate(error));
    this.#warden = new Warden(context.db);
    const poke = (): void => void this.#run();
    context.changes.on("work", poke);
    setInterval(poke, SWEEP_MS).unref();
    poke();
  }

  /** Starts nothing more, and resolves once the decisions under way are made. */
  stop(): Promise<void> {
    this.#isStopped = true;
    return this.#reconciler.settled();
  }

  async #run(): Promise<void> {
    this.#isDue = true;
    if (this.#isPassing) return;
    this.#isPassing = true;
    while (this.#isDue && !this.#isStopped) {
      this.#isDue = false;
      await this.#pass().catch((error) => this.#fault(error));
    }
    this.#isPassing = false;
  }

  #fault(error: unknown): void {
    log("Work could not be moved on", error);
    void this.#isolate(error);
  }

  /** After a fault that a damaged row could explain, looks for the issue that has one. */
  async #isolate(error: unknown): Promise<void> {
    if (this.#isIsolating || !isDataFault(error)) return;
    const { db, changes } = this.#context;
    this.#isIsolating = true;
    const parked = await parkUnreadable(db).catch((cause) => log("Damaged issues could not be set aside", cause));
    for (const issueId of parked ?? []) changes.state(issueId);
    await sleep(ISOLATE_PAUSE_MS, undefined, { ref: false });
    this.#isIsolating = false;
  }

  async #pass(): Promise<void> {
    const { db, changes, isTeam } = this.#context;
    const { hub, local } = this.#fleet;
    if (await this.#reconciler.pass()) this.busyAt = Date.now();
    const { running, queued } = await countWork(db);
    if (running + queued === 0 && (hub.isConnected || !(await awaitsRelease(db)))) return hub.sendCommands();
    this.busyAt = Date.now();
    const { runnerIds, connectedIds } = hub;
    const tell = (issueId: string): void => changes.state(issueId);
    if (!hub.isConnected) await local?.environment.ensureRunner(() => local.tickets.issue());
    const canStart = runnerIds.length > 0 && queued > 0;
    const started = canStart && (await startNextRun(db, { runnerIds, isTeam, brief, onSpent: tell }));
    if (connectedIds.length > 0 && running > 0)
      await this.#warden.round(connectedIds).catch((error) => this.#fault(error));
    await hub.sendCommands();
    // A start brings on the next pass, so reasons are noted only once no more can start.
    if (started) tell(started.issue_id);
    else if (queued > 0) (await noteDelays(db, isTeam)).forEach(tell);
  }
}
