// Where an issue begins: its contract is frozen, and its first wake queued.
import { buildContract } from "../../authority/contract.ts";
import { writePrivate } from "../../host/home.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { IssueSpec, Variables } from "../../protocol/issue.ts";
import { readSettings } from "../../store/company/settings.ts";
import { NATIVE_OFF } from "../../store/dispatch/gate.ts";
import { modesOf } from "../../store/dispatch/lanes.ts";
import { createIssue } from "../../store/issues/issues.ts";
import { createRace } from "../../store/issues/races.ts";
import type { Db } from "../../store/tables.ts";
import type { Context } from "../context.ts";
import { admitPlace } from "./places.ts";

export type Opening = { id?: string; spec: IssueSpec; variables: Variables };

/** Makes all of the issues or none, and returns their ids. Several are a race. */
export async function openIssues(context: Context, companyId: string, openings: Opening[]): Promise<string[]> {
  const { db, home, changes, isTeam } = context;
  const issues = openings.map((each) => ({ ...each, id: each.id ?? crypto.randomUUID() }));
  const ids = issues.map(({ id }) => id);
  for (const { spec } of issues) await admitPlace(context, companyId, spec.on);
  await db.transaction().execute(async (tx) => {
    for (const { id, spec: given } of issues) {
      // A read-only run leaves nothing to check.
      const spec = await settleMode(tx, companyId, given.mode === "standard" ? given : { ...given, checks: [] });
      await createIssue(tx, companyId, spec, spec.oneShot ? null : buildContract(id, spec), { id });
    }
    if (ids.length > 1) await createRace(tx, companyId, ids);
    // Last, so that a refusal leaves no key on disk.
    if (!isTeam) for (const { id, variables } of issues) writePrivate(home.variables(id), JSON.stringify(variables));
  });
  for (const id of ids) changes.state(id);
  return ids;
}

/** Marks a new issue that can only ever be one-shot, and refuses one that the kill switch leaves no way to run. */
export async function settleMode(db: Db, companyId: string, spec: IssueSpec): Promise<IssueSpec> {
  const modes = modesOf(spec);
  if (modes.includes("native") && (await readSettings(db, companyId)).native) return spec;
  if (modes.includes("legacy") && spec.contract)
    throw new BulldogError("bad_request", "A one-shot command has no contract. Leave out --contract and --reviewer.");
  if (modes.includes("legacy")) return { ...spec, oneShot: true, fallback: [] };
  throw new BulldogError(NATIVE_OFF.code, `${NATIVE_OFF.reason} Give it --one-shot, or run \`${NATIVE_OFF.command}\`.`);
}
