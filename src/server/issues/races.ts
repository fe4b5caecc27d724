import { BulldogError, toFailure } from "../../protocol/errors.ts";
import type { IssueSpec, Variables } from "../../protocol/issue.ts";
import type { RaceView } from "../../protocol/race.ts";
import { closeRace, createRace, findRace, loadRace, nameWinner } from "../../store/issues/races.ts";
import { findIssue } from "../../store/rows.ts";
import type { Db, Row } from "../../store/tables.ts";
import { Changes, type Context } from "../context.ts";
import { act } from "../people/actions.ts";
import { openIssue } from "./open-issue.ts";

export async function viewRace(db: Db, companyId: string, name: string): Promise<RaceView> {
  const issue = await findIssue(db, companyId, name);
  const race = await findRace(db, issue.budget_issue_id ?? issue.id);
  if (!race) throw new BulldogError("not_found", `Issue ${issue.key} is in no race. Follow it with \`bulldog wait\`.`);
  const { leader: _, ...view } = await loadRace(db, race);
  return view;
}

/** Makes every entrant or none, and tells of them only once they are committed. */
export async function openRace(
  context: Context,
  companyId: string,
  entrants: { spec: IssueSpec; variables: Variables }[],
): Promise<RaceView> {
  const ids: string[] = [];
  await context.db.transaction().execute(async (db) => {
    const quiet = { ...context, db, changes: new Changes() };
    for (const { spec, variables } of entrants) ids.push((await openIssue(quiet, companyId, spec, variables)).id);
    await createRace(db, companyId, ids);
  });
  for (const id of ids) context.changes.state(id);
  return viewRace(context.db, companyId, ids[0] as string);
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
