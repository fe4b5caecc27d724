import { BulldogError, toFailure } from "../../protocol/errors.ts";
import type { RaceView } from "../../protocol/race.ts";
import { closeRace, findRace, loadRace, nameWinner } from "../../store/issues/races.ts";
import { findIssue } from "../../store/rows.ts";
import type { Db, Row } from "../../store/tables.ts";
import type { Context } from "../context.ts";
import { act } from "../people/actions.ts";

export async function viewRace(db: Db, companyId: string, name: string): Promise<RaceView> {
  const issue = await findIssue(db, companyId, name);
  const race = await findRace(db, issue.budget_issue_id ?? issue.id);
  if (!race) throw new BulldogError("not_found", `Issue ${issue.key} is in no race. Follow it with \`bulldog wait\`.`);
  const { leader: _, ...view } = await loadRace(db, race);
  return view;
}

/** The race stays open until every loser is cancelled, so the next pass finishes what a crash cut short. */
export async function endRace(context: Context, race: Row<"races">, leaderId: string): Promise<void> {
  const winnerId = await nameWinner(context.db, race.id, leaderId);
  for (const id of (JSON.parse(race.entrants_json) as string[]).filter((each) => each !== winnerId)) {
    await act(context, race.company_id, id, "cancel", {}).catch((error) => {
      // One that is done as well has nothing to cancel.
      if (toFailure(error).code !== "wrong_state") throw error;
    });
  }
  await closeRace(context.db, race.id);
}
