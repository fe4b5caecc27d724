import { sweepCampaigns } from "../../evals/sweep.ts";
import { Home } from "../../host/home.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { count } from "../../protocol/text.ts";
import { duration } from "../../protocol/units.ts";
import { connect } from "../connect.ts";
import { type CommonOptions, print } from "../output.ts";

export async function gc(options: CommonOptions & { olderThan?: string }): Promise<void> {
  const { data, error } = options.olderThan === "0" ? { data: 0 } : duration.optional().safeParse(options.olderThan);
  if (error) throw new BulldogError("bad_usage", "--older-than: Expected 0, or a duration such as 12h or 7d.");
  const client = await connect();
  const outcome = await client.gc({ olderThanMs: data });
  const campaigns = await sweepCampaigns(new Home(), client, data ?? 0);
  const lines = [
    `Removed ${count(outcome.checkouts, "checkout")} and ${count(outcome.events, "event")}. Branches and verdicts stay.`,
    ...(campaigns > 0 ? [`Removed all but the reports of ${count(campaigns, "eval campaign")}.`] : []),
    ...outcome.kept.map(({ key, reason }) => `Kept the checkout of ${key}. ${reason}`),
  ];
  print(options, { ...outcome, campaigns }, lines.join("\n"));
}
