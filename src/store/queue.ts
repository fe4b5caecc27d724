// The wakes that are due, and the record of why each of them has not started.
import { sql } from "kysely";
import { BulldogError } from "../protocol/errors.ts";
import { type Delay, RETRY } from "../protocol/spend.ts";
import { unparkAccounts } from "./accounts.ts";
import { type Admission, Gate } from "./gate.ts";
import { type Lane, laneOf } from "./lanes.ts";
import { type Db, fromJson, now, type Row } from "./tables.ts";
import { queuedWake } from "./waits.ts";

/** A wake that its issue's own limits stop is not looked at again until a person retries. */
const dueWakes = (db: Db) =>
  db
    .selectFrom("wakes")
    .innerJoin("issues", "issues.id", "wakes.issue_id")
    .where("wakes.state", "=", sql.lit("queued"))
    .where("not_before", "<=", now())
    .where("checkout_run_id", "is", null)
    .where("issues.id", "not in", db.selectFrom("pending_bases").select("pending_bases.issue_id"))
    .where(sql`coalesce(delay_code, '')`, "<>", "issue_budget");

const inLane = ({ company_id, agent_id, lane_json }: Lane): Record<string, string> => ({
  "issues.company_id": company_id,
  agent_id,
  lane_json,
});

/** Issues with the same agents get the same verdict, so the gate is asked once for each such lane. */
async function judgeLanes(
  db: Db,
  concurrency?: number,
): Promise<{ lane: Lane; noted: string | null; verdict: Admission | Delay }[]> {
  const columns = ["issues.company_id", "agent_id", "lane_json", "delay_json"] as const;
  const lanes = await dueWakes(db).select(columns).groupBy(columns).orderBy(sql`min(not_before)`).execute();
  const gates = new Map<string, Gate>();
  for (const { company_id } of lanes)
    if (!gates.has(company_id)) gates.set(company_id, await Gate.read(db, company_id, concurrency));
  return lanes.map((lane) => ({
    lane,
    noted: lane.delay_json,
    verdict: (gates.get(lane.company_id) as Gate).judge(lane),
  }));
}

/** The oldest wake that the gate would let through. It takes no lock, so the caller must ask the gate again. */
export async function nextWake(db: Db, concurrency?: number): Promise<Row<"wakes"> | undefined> {
  const open = (await judgeLanes(db, concurrency)).find(({ verdict }) => "mode" in verdict);
  if (!open) return undefined;
  const oldest = dueWakes(db)
    .selectAll("wakes")
    .where((is) => is.and(inLane(open.lane)));
  return oldest.orderBy("not_before").limit(1).executeTakeFirst();
}

export const delayColumns = (delay: Delay | null): Pick<Row<"wakes">, "delay_code" | "delay_json"> => ({
  delay_code: delay?.code ?? null,
  delay_json: delay && JSON.stringify(delay),
});

/** Brings the stored reasons up to date, and returns the issues whose reason changed. */
export async function noteDelays(db: Db): Promise<string[]> {
  const changed: string[] = [];
  for (const { lane, noted, verdict } of await judgeLanes(db)) {
    const columns = delayColumns("mode" in verdict ? null : verdict);
    if (columns.delay_json === noted) continue;
    const ids = dueWakes(db)
      .select("wakes.id")
      .where((is) => is.and({ ...inLane(lane), delay_json: noted }));
    const rows = await db.updateTable("wakes").set(columns).where("id", "in", ids).returning("issue_id").execute();
    changed.push(...rows.map(({ issue_id }) => issue_id));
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
