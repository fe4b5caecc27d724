import { BulldogError } from "../../protocol/errors.ts";
import { count } from "../../protocol/text.ts";
import { duration } from "../../protocol/units.ts";
import { connect } from "../connect.ts";
import { type CommonOptions, print } from "../output.ts";

export async function gc(options: CommonOptions & { olderThan?: string }): Promise<void> {
  const { data, error } = options.olderThan === "0" ? { data: 0 } : duration.optional().safeParse(options.olderThan);
  if (error) throw new BulldogError("bad_usage", "--older-than: Expected 0, or a duration such as 12h or 7d.");
  const outcome = await (await connect()).gc({ olderThanMs: data });
  const lines = [
    `Removed ${count(outcome.checkouts, "checkout")} and ${count(outcome.events, "event")}. Branches and verdicts stay.`,
    ...outcome.kept.map(({ key, reason }) => `Kept the checkout of ${key}. ${reason}`),
  ];
  print(options, outcome, lines.join("\n"));
}
