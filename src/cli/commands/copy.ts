import { existsSync } from "node:fs";
import * as z from "zod";
import { Home } from "../../host/home.ts";
import { openSqlite } from "../../host/sqlite.ts";
import { newCompany } from "../../protocol/access.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { count, nameSome } from "../../protocol/text.ts";
import { keepObjects } from "../../server/fleet/objects.ts";
import { type CopiedWork, copyHistory } from "../../store/copy.ts";
import { openTeamDatabase } from "../../store/database.ts";
import type { Db } from "../../store/tables.ts";
import { holds } from "../../workspace/parcel.ts";
import { parseFlags } from "../flags.ts";
import { type CommonOptions, print, progress } from "../output.ts";

const commitsOf = (work: CopiedWork[]): string[] => [
  ...new Set(work.flatMap(({ base, head }) => [base, head ?? base])),
];

/** One parcel for each repository, so that its history travels once. */
async function copyObjects(home: Home, tx: Db, work: CopiedWork[]): Promise<void> {
  for (const shelf of new Map(work.map((each) => [each.companyId + each.storeId, each])).values()) {
    const path = home.store(shelf.storeId);
    const issues = work.filter(({ companyId, storeId }) => companyId === shelf.companyId && storeId === shelf.storeId);
    const lost: CopiedWork[] = [];
    if (!(await holds(path, commitsOf(issues))))
      for (const issue of issues) if (!(await holds(path, commitsOf([issue])))) lost.push(issue);
    const keys = lost.map(({ key }) => key);
    if (lost.length > 0) progress(`The commits of these issues are no longer on this machine: ${nameSome(keys, 20)}`);
    await keepObjects(tx, shelf, path, commitsOf(issues.filter((issue) => !lost.includes(issue))));
  }
}

export async function copy(options: CommonOptions & { databaseUrl: string; company: string }): Promise<void> {
  const { company } = parseFlags(z.object({ company: newCompany.shape.name }), options);
  const home = new Home();
  const path = home.file("bulldog.db");
  if (!existsSync(path)) throw new BulldogError("not_found", `There is no history at ${path}. Check BULLDOG_HOME.`);
  const target = await openTeamDatabase(options.databaseUrl);
  const source = openSqlite(path, { readOnly: true });
  try {
    const rows = await copyHistory(source, target, { company, alongside: (tx, work) => copyObjects(home, tx, work) });
    const copied = `${count(rows.issues ?? 0, "issue")}, ${count(rows.runs ?? 0, "run")} and ${count(rows.run_events ?? 0, "event")}`;
    print(options, { company, rows }, `Copied ${copied} to the company ${company}. The local history is unchanged.`);
  } finally {
    source.close();
    await target.destroy();
  }
}
