import { type LogFields, log } from "../host/log.ts";
import { isTerminal } from "../protocol/authority.ts";
import { undeliveredIssues } from "../store/decisions/decisions.ts";
import { openFinalizations } from "../store/decisions/finalizations.ts";
import { listBlockers, unblockedIssues } from "../store/issues/dependencies.ts";
import { dueBases } from "../store/issues/lineage.ts";
import { contestedRaces, loadRace } from "../store/issues/races.ts";
import { openWaits } from "../store/issues/waits.ts";
import { lapsedInteractions } from "../store/people/interactions.ts";
import { owedWebhooks } from "../store/people/webhooks.ts";
import { completedOneShots } from "../store/runs/one-shot.ts";
import { fromNow, now } from "../store/tables.ts";
import type { Context } from "./context.ts";
import { arbitrate, intervene, publish } from "./decisions/arbitrate.ts";
import { finalize, finishOneShot } from "./decisions/finalizer.ts";
import { whileClaimed } from "./fleet/claims.ts";
import { chooseBase } from "./issues/bases.ts";
import { endRace } from "./issues/races.ts";
import { expireInteraction } from "./people/answers.ts";
import { deliverWebhooks } from "./people/webhooks.ts";

const PAUSE_AFTER_ERROR_MS = 1000;
/** A delivery that is due later than this keeps no server up. The next one sends it. */
const WEBHOOK_PATIENCE_MS = 600_000;

function unblock(context: Context, issueId: string): Promise<void> {
  return intervene(context, issueId, async (held) => {
    const isStillWaiting = (await openWaits(held.db, issueId)).some(({ kind }) => kind === "dependency");
    const isClear = (await listBlockers(held.db, issueId)).every(({ status }) => isTerminal(status));
    if (isStillWaiting && isClear) await arbitrate(held, { kind: "dependency" });
  });
}

/** Finds in the store whatever is due and sets it going, so a pass after a crash is like any other. */
export class Reconciler {
  readonly #context: Context;
  readonly #onFault: ((error: unknown) => void) | undefined;
  readonly #tasks = new Map<string, Promise<void>>();

  constructor(context: Context, onFault?: (error: unknown) => void) {
    this.#context = context;
    this.#onFault = onFault;
  }

  /** Returns true while there is something that the server must stay up for. */
  async pass(): Promise<boolean> {
    const context = this.#context;
    const { db } = context;
    const open = await openFinalizations(db);
    for (const { run_id, next_attempt_at } of open)
      if ((next_attempt_at ?? "") <= now())
        this.#start(`Finalizing run ${run_id}`, () => finalize(context, run_id), { runId: run_id });
    for (const run of await completedOneShots(db))
      this.#start(`Closing run ${run.id}`, () => finishOneShot(context, run), { runId: run.id });
    for (const { issue_id } of await unblockedIssues(db))
      this.#start(`Waking issue ${issue_id}`, () => unblock(context, issue_id), { issueId: issue_id });
    for (const race of await contestedRaces(db)) {
      const { leader } = await loadRace(db, race);
      if (leader) this.#start(`Ending race ${race.id}`, () => endRace(context, race, leader.id));
    }
    for (const { issue_id } of await dueBases(db))
      this.#start(`Choosing the base of issue ${issue_id}`, () => chooseBase(context, issue_id), { issueId: issue_id });
    for (const lapsed of await lapsedInteractions(db))
      this.#start(`Expiring question ${lapsed.id}`, () => expireInteraction(context, lapsed));
    for (const issueId of await undeliveredIssues(db))
      this.#start(`Publishing issue ${issueId}`, () => publish(context, issueId), { issueId });
    const owed = await owedWebhooks(db);
    for (const webhook of owed)
      if (webhook.dueAt <= now()) this.#start(`Calling webhook ${webhook.id}`, () => deliverWebhooks(context, webhook));
    return open.length + this.#tasks.size > 0 || owed.some(({ dueAt }) => dueAt <= fromNow(WEBHOOK_PATIENCE_MS));
  }

  /** Resolves once all that has been set going is over. */
  async settled(): Promise<void> {
    await Promise.all(this.#tasks.values());
  }

  /** Tasks run side by side, so that one slow repository holds up no other issue. */
  #start(name: string, task: () => Promise<void>, about?: LogFields): void {
    if (this.#tasks.has(name)) return;
    const forget = (): void => void this.#tasks.delete(name);
    const fail = (error: unknown): void => {
      log(`${name} failed`, error, about);
      this.#onFault?.(error);
      setTimeout(forget, PAUSE_AFTER_ERROR_MS).unref();
    };
    this.#tasks.set(name, whileClaimed(this.#context, name, task).then(forget, fail));
  }
}
