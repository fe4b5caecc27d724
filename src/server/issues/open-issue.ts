// Where an issue begins: its contract is frozen, and its first wake queued.
import { buildContract } from "../../authority/contract.ts";
import { writePrivate } from "../../host/home.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { IssueSpec, Variables } from "../../protocol/issue.ts";
import type { IssueView } from "../../protocol/views.ts";
import { readSettings } from "../../store/company/settings.ts";
import { NATIVE_OFF } from "../../store/dispatch/gate.ts";
import { modesOf } from "../../store/dispatch/lanes.ts";
import { createIssue, type IssueOptions } from "../../store/issues/issues.ts";
import { loadIssueView } from "../../store/issues/views.ts";
import type { Db } from "../../store/tables.ts";
import type { Context } from "../context.ts";
import { admitPlace } from "./places.ts";

export async function openIssue(
  context: Context,
  companyId: string,
  given: IssueSpec,
  variables: Variables,
  options: IssueOptions = {},
): Promise<IssueView> {
  const { db, home, changes, isTeam } = context;
  await admitPlace(context, companyId, given.on);
  const id = options.id ?? crypto.randomUUID();
  // A read-only run leaves nothing to check.
  const spec = await settleMode(db, companyId, given.mode === "standard" ? given : { ...given, checks: [] });
  const contract = spec.oneShot ? null : buildContract(id, spec);
  if (!isTeam) writePrivate(home.variables(id), JSON.stringify(variables));
  await createIssue(db, companyId, spec, contract, { ...options, id });
  changes.state(id);
  return loadIssueView(db, companyId, id);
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
