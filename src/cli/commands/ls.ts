// Apart from the other commands that look, so that it loads no schema and starts quickly.
import prettyMs from "pretty-ms";
import { BulldogError } from "../../protocol/errors.ts";
import { connect } from "../connect.ts";
import { type CommonOptions, colorsFor, inert, print, table } from "../output.ts";
import { paintState } from "../render/state.ts";

export async function ls(options: CommonOptions & { limit: string }): Promise<void> {
  if (!/^\d+$/.test(options.limit)) throw new BulldogError("bad_usage", "--limit: Expected a whole number.");
  const issues = await (await connect()).listIssues({ limit: Number(options.limit) });
  const colors = colorsFor(process.stdout);
  const rows = issues.map((issue) => {
    const age = prettyMs(Math.max(1000, Date.now() - Date.parse(issue.createdAt)), { compact: true });
    return [issue.key, paintState(issue, colors), issue.harness, age, inert(issue.title)];
  });
  const header = ["ISSUE", "STATE", "AGENT", "AGE", "TASK"].map(colors.dim);
  print(options, issues, rows.length > 0 ? table([header, ...rows]) : "No issues yet. Try `bulldog demo`.");
}
