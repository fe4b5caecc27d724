import { existsSync } from "node:fs";
import * as z from "zod";
import { Home } from "../../host/home.ts";
import { openSqlite } from "../../host/sqlite.ts";
import { newCompany } from "../../protocol/access.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { count } from "../../protocol/text.ts";
import { copyHistory } from "../../store/copy.ts";
import { openDatabase } from "../../store/database.ts";
import { parseFlags } from "../flags.ts";
import { type CommonOptions, print } from "../output.ts";

export async function copy(options: CommonOptions & { databaseUrl: string; company: string }): Promise<void> {
  const { company } = parseFlags(z.object({ company: newCompany.shape.name }), options);
  const home = new Home();
  const path = home.file("bulldog.db");
  if (!existsSync(path)) throw new BulldogError("not_found", `There is no history at ${path}. Check BULLDOG_HOME.`);
  const target = await openDatabase({ url: options.databaseUrl });
  const source = openSqlite(path);
  try {
    const rows = await copyHistory(source, target, { company, alongside: async () => {} });
    const copied = `${count(rows.issues ?? 0, "issue")}, ${count(rows.runs ?? 0, "run")} and ${count(rows.run_events ?? 0, "event")}`;
    print(options, { company, rows }, `Copied ${copied} to the company ${company}. The local history is unchanged.`);
  } finally {
    source.close();
    await target.destroy();
  }
}
