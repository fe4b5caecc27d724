import type { IssueRow } from "../../protocol/views.ts";
import { stateOf } from "../../protocol/wording.ts";
import type { Colors } from "../output.ts";

export function paintState(issue: IssueRow, colors: Colors): string {
  const state = stateOf(issue);
  if (issue.status === "done") return colors.green(state);
  if (issue.path?.kind === "recovery") return colors.red(state);
  return issue.status === "in_review" || issue.status === "blocked" ? colors.yellow(state) : state;
}
