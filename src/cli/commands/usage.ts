import prettyMs from "pretty-ms";
import * as z from "zod";
import { amount, formatCost } from "../../protocol/units.ts";
import { connect } from "../connect.ts";
import { parseFlags } from "../flags.ts";
import { type CommonOptions, printTable } from "../output.ts";

export async function usage(options: CommonOptions & { days: string }): Promise<void> {
  const days = await (await connect()).getUsage(parseFlags(z.object({ days: amount }), options));
  const rows = days.map(({ day, agent, mode, runs, tokens, costUsd, unpricedRuns, timeMs }) => [
    day,
    agent,
    mode === "legacy" ? "one-shot" : mode,
    String(runs),
    tokens.toLocaleString("en-US"),
    costUsd === null ? "unknown" : `${unpricedRuns > 0 ? "at least " : ""}${formatCost(costUsd)}`,
    prettyMs(timeMs),
  ]);
  printTable(
    options,
    days,
    ["DAY (UTC)", "AGENT", "MODE", "RUNS", "TOKENS", "COST", "TIME"],
    rows,
    "No runs in that time.",
  );
}
