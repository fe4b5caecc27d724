// Several agents on one task. The rules are pure, so the server and its clients read a race alike.
import * as z from "zod";
import { newIssue } from "./issue.ts";
import { type IssueView, isSettled } from "./views.ts";

export const MAX_ENTRANTS = 10;

/** The first entrant's limits are the budget of them all. */
export const newRace = z.strictObject({
  entrants: z
    .array(newIssue.omit({ idempotencyKey: true }))
    .min(2)
    .max(MAX_ENTRANTS)
    .refine((all) => all.every(({ spec }) => !spec.parent), "An entrant cannot have a parent"),
});
export type NewRace = z.input<typeof newRace>;

export interface RaceView {
  /** The winning issue's id. Once set, it never changes. */
  winnerId: string | null;
  /** True when the losers have stopped, or when nobody can win until a person acts. */
  isOver: boolean;
  entrants: IssueView[];
}

/** `done` is in the order of finishing. Work with less than proof or approval behind it waits for the others. */
export function pickWinner(done: IssueView[], entrants: IssueView[]): IssueView | undefined {
  const proved = done.find(({ basis }) => basis === "verified" || basis === "reviewed");
  if (proved || !entrants.every(isSettled)) return proved;
  return done.find(({ basis }) => basis === "unbroken") ?? done[0];
}
