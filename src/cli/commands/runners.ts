import { connect } from "../connect.ts";
import { type CommonOptions, print, table } from "../output.ts";

export async function runners(options: CommonOptions): Promise<void> {
  const all = await (await connect()).listRunners();
  const rows = all.map(({ name, state, running, capacity, version, labels }) => [
    ...[name, state, capacity ? `${running} of ${capacity}` : String(running)],
    ...[version ?? "", labels.join(" ")],
  ]);
  const none = "No runner is connected. Start one with `bulldog runner --connect URL`.";
  print(
    options,
    { runners: all },
    all.length > 0 ? table([["NAME", "STATE", "RUNS", "VERSION", "LABELS"], ...rows]) : none,
  );
}
