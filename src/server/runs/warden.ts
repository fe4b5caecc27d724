import { allowanceOf } from "../../store/dispatch/budget.ts";
import { Gate } from "../../store/dispatch/gate.ts";
import { findIssue } from "../../store/rows.ts";
import { chargeTime, requestStop, workingRuns } from "../../store/runs/live-runs.ts";
import type { Db } from "../../store/tables.ts";

const ROUND_MS = 200;
const CHARGE_MS = 1000;
/** A longer gap means that the machine slept or the server was away, which is not the agent's time. */
const MAX_CHARGE_MS = 10_000;

/**
 * Stops runs whose budgets run out under them. A runner holds each run to its own tokens and cost; this sees what
 * no runner can: time, and the budgets that several runs share.
 */
export class Warden {
  readonly #db: Db;
  #roundAt = 0;
  #chargedAt = Date.now();

  constructor(db: Db) {
    this.#db = db;
  }

  /** Each replica watches the runners that it has on the line, so no run's time is counted twice. */
  async round(runnerIds: string[], at: number = Date.now()): Promise<void> {
    if (Math.abs(at - this.#roundAt) < ROUND_MS) return;
    const db = this.#db;
    const elapsed = at - this.#chargedAt;
    const isChargeDue = Math.abs(elapsed) >= CHARGE_MS;
    this.#roundAt = at;
    if (isChargeDue) this.#chargedAt = at;
    const gates = new Map<string, Gate>();
    for (const run of await workingRuns(db, runnerIds)) {
      if (isChargeDue && !run.asks)
        await chargeTime(db, run.id, Math.min(elapsed, at - Date.parse(run.created_at), MAX_CHARGE_MS));
      const gate = gates.get(run.company_id) ?? (await Gate.read(db, run.company_id));
      gates.set(run.company_id, gate);
      const { spent } = await allowanceOf(db, await findIssue(db, run.company_id, run.issue_id));
      const daily = gate.spentBudget(run.agent_id);
      const failure = spent ?? (daily && { code: "daily_budget_spent", message: daily.reason });
      if (failure) await requestStop(db, run.id, failure);
    }
  }
}
