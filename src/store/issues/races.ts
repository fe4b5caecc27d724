// A race has the id of its first entrant, whose limits the others spend as delegated issues do.
import { sql } from "kysely";
import { pickWinner, type RaceView } from "../../protocol/race.ts";
import { type IssueView, isSettled } from "../../protocol/views.ts";
import { readTogether } from "../rows.ts";
import type { Db, Row } from "../tables.ts";
import { loadIssueView } from "./views.ts";

export async function createRace(tx: Db, company_id: string, ids: string[]): Promise<void> {
  const [id = "", ...others] = ids;
  await tx.updateTable("issues").set({ budget_issue_id: id }).where("id", "in", others).execute();
  await tx
    .insertInto("races")
    .values({ id, company_id, entrants_json: JSON.stringify(ids), state: "open" })
    .execute();
}

export function findRace(db: Db, id: string): Promise<Row<"races"> | undefined> {
  return db.selectFrom("races").selectAll().where("id", "=", id).executeTakeFirst();
}

/** `leader` is the entrant that has won, or that would if the race were judged now. */
export function loadRace(db: Db, race: Row<"races">): Promise<RaceView & { leader?: IssueView }> {
  return readTogether(db, async (tx) => {
    const ids: string[] = JSON.parse(race.entrants_json);
    const entrants: IssueView[] = [];
    for (const id of ids) entrants.push(await loadIssueView(tx, race.company_id, id));
    const finishers = await tx
      .selectFrom("issues")
      .leftJoin("status_decisions as decision", "decision.id", "last_status_decision_id")
      .select("issues.id")
      .where((is) => is("issues.id", "in", ids).and("issues.status", "=", "done"))
      .orderBy(sql`coalesce(decision.created_at, issues.updated_at)`)
      .execute();
    const done = finishers.flatMap(({ id }) => entrants.filter((each) => each.id === id));
    const leader = race.winner_id ? entrants.find(({ id }) => id === race.winner_id) : pickWinner(done, entrants);
    const haveStopped = entrants.every(({ path }) => path?.kind !== "running" || !path.cancelling);
    const isOver = leader ? race.state === "closed" && haveStopped : entrants.every(isSettled);
    return { winnerId: race.winner_id, isOver, entrants, leader };
  });
}

/** The open races in which some issue is done. */
export function contestedRaces(db: Db): Promise<Row<"races">[]> {
  const done = sql<boolean>`exists (select 1 from issues where status = 'done' and (id = races.id or budget_issue_id = races.id))`;
  return db.selectFrom("races").selectAll().where("state", "=", sql.lit("open")).where(done).execute();
}

/** Returns the winner that stands, which another server may have named first. */
export async function nameWinner(db: Db, raceId: string, issueId: string): Promise<string | null> {
  const race = db.updateTable("races").set({ winner_id: sql`coalesce(winner_id, ${issueId})` });
  return (await race.where("id", "=", raceId).returning("winner_id").executeTakeFirstOrThrow()).winner_id;
}

export async function closeRace(db: Db, raceId: string): Promise<void> {
  await db.updateTable("races").set({ state: "closed" }).where("id", "=", raceId).execute();
}
