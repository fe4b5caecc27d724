// The wakes that are due, and the record of why each of them has not started.

import { sql } from "kysely";
import { BulldogError } from "../../protocol/errors.ts";
import { type Delay, needsPerson, RETRY } from "../../protocol/spend.ts";
import { queuedWake } from "../issues/waits.ts";
import { notifyDelay } from "../people/notices.ts";
import { inTransaction } from "../rows.ts";
import { type Db, fromJson, now, type Row } from "../tables.ts";
import { unparkAccounts } from "./accounts.ts";
import { type Admission, Gate } from "./gate.ts";
import { type Lane, laneOf } from "./lanes.ts";
import { Roster, type Seeker, type Viewpoint } from "./roster.ts";

/** A wake that its issue's own limits or its environment stop is not looked at again until a person retries. */
const dueWakes = (db: Db) =>
  db
    .selectFrom("wakes")
    .innerJoin("issues", "issues.id", "wakes.issue_id")
    .where("wakes.state", "=", sql.lit("queued"))
    .where("not_before", "<=", now())
    .where("checkout_run_id", "is", null)
    .where("issues.id", "not in", db.selectFrom("pending_bases").select("pending_bases.issue_id"))
    .where(sql`coalesce(delay_code, '')`, "not in", ["issue_budget", "environment"]);

type Queue = Lane & Seeker & Pick<Row<"wakes">, "delay_json">;

const QUEUE = ["issues.company_id", "agent_id", "lane_json", "place", "runner_id", "delay_json"] as const;

/** By the wake's company: by the issue's, SQLite would read every issue of it. */
const wakesIn = (db: Db, { company_id, since: _, ...alike }: Queue) =>
  dueWakes(db).where((is) => is.and({ ...alike, "wakes.company_id": company_id }));

/** Issues with the same agents, place and runner get the same verdict, so it is sought once for each such queue. */
async function judgeQueues(db: Db): Promise<{ queue: Queue; verdict: Admission | Delay }[]> {
  const since = sql<string>`min(not_before)`;
  const queues = await dueWakes(db).select(QUEUE).select(since.as("since")).groupBy(QUEUE).orderBy(since).execute();
  const gates = new Map<string, Gate>();
  for (const { company_id } of queues)
    if (!gates.has(company_id)) gates.set(company_id, await Gate.read(db, company_id));
  return queues.map((queue) => ({ queue, verdict: (gates.get(queue.company_id) as Gate).judge(queue) }));
}

/**
 * The oldest wake that the gate would let through and that one of this server's runners can take. A runner with
 * a capacity first gets the issues whose checkouts it has. This takes no lock, so the caller must ask again.
 */
export async function nextWake(
  db: Db,
  dispatch: Viewpoint,
): Promise<{ wake: Row<"wakes">; runnerId: string } | undefined> {
  const open = (await judgeQueues(db)).filter(({ verdict }) => "mode" in verdict);
  if (open.length === 0) return undefined;
  const roster = await Roster.read(db, dispatch);
  const offers = open.flatMap(({ queue }) => {
    const able = roster.judge(queue);
    const runnerId = Array.isArray(able) && able.find((id) => dispatch.runnerIds?.includes(id));
    return runnerId ? [{ queue, runnerId }] : [];
  });
  const offer = offers.find(({ queue, runnerId }) => queue.runner_id === runnerId && roster.hasCapacity(runnerId));
  const { queue, runnerId = "" } = offer ?? offers[0] ?? {};
  const wake = queue && (await wakesIn(db, queue).selectAll("wakes").orderBy("not_before").limit(1).executeTakeFirst());
  return wake && { wake, runnerId };
}

/** True if a run is open in a place, or one could start there now. */
export async function isWantedAt(db: Db, place: string): Promise<boolean> {
  const running = db.selectFrom("runs").innerJoin("issues", "issues.id", "runs.issue_id").select("runs.id");
  if (await running.where("runs.status", "=", sql.lit("running")).where("place", "=", place).executeTakeFirst())
    return true;
  return (await judgeQueues(db)).some(({ queue, verdict }) => queue.place === place && "mode" in verdict);
}

export const delayColumns = (delay: Delay | null): Pick<Row<"wakes">, "delay_code" | "delay_json"> => ({
  delay_code: delay?.code ?? null,
  delay_json: delay && JSON.stringify(delay),
});

/** Brings the stored reasons up to date, and returns the issues whose reason changed. */
export async function noteDelays(db: Db, isTeam = false): Promise<string[]> {
  const changed: string[] = [];
  const roster = await Roster.read(db, { isTeam });
  for (const { queue, verdict } of await judgeQueues(db)) {
    const outcome = "mode" in verdict ? roster.judge(queue) : verdict;
    const columns = delayColumns(Array.isArray(outcome) ? null : outcome);
    if (columns.delay_json === queue.delay_json) continue;
    const ids = wakesIn(db, queue).select("wakes.id");
    await inTransaction(db, async (tx) => {
      const update = tx.updateTable("wakes").set(columns).where("id", "in", ids);
      for (const wake of await update.returning(["id", "company_id", "issue_id"]).execute()) {
        if (!Array.isArray(outcome) && needsPerson(outcome)) await notifyDelay(tx, wake, outcome);
        changed.push(wake.issue_id);
      }
    });
  }
  return changed;
}

/**
 * A person's retry unparks the issue's accounts. If that, or a refill of its own limits, is all that its wake was
 * waiting for, the wake goes ahead and this returns true. The caller holds the issue's row.
 */
export async function liftDelay(tx: Db, issue: Row<"issues">, message: string | undefined): Promise<boolean> {
  const accounts = laneOf(issue).map(({ account }) => account);
  await unparkAccounts(tx, issue.company_id, accounts);
  const wake = await queuedWake(tx, issue.id);
  const delay = fromJson<Delay>(wake?.delay_json);
  if (!wake || !delay) return false;
  if (delay.command !== RETRY)
    throw new BulldogError("wrong_state", `${delay.reason} Lift that with: ${delay.command}`);
  const update = [fromJson(wake.message_json), message && `A person wrote:\n${message}`].filter(Boolean);
  await tx
    .updateTable("wakes")
    .set({
      ...delayColumns(null),
      kind: delay.code === "issue_budget" ? "resume" : wake.kind,
      message_json: JSON.stringify(update.join("\n\n") || null),
    })
    .where("id", "=", wake.id)
    .execute();
  return true;
}
