import { BulldogError } from "../protocol/errors.ts";
import type { IssueSpec } from "../protocol/issue.ts";
import { NATIVE_OFF } from "../store/gate.ts";
import { modesOf } from "../store/lanes.ts";
import { closeOneShot } from "../store/one-shot.ts";
import { readSettings } from "../store/settings.ts";
import type { Db, Row } from "../store/tables.ts";
import { publish } from "./arbitrate.ts";
import { deliver } from "./branch.ts";
import type { Context } from "./context.ts";

/** Marks a new issue that can only ever be one-shot, and refuses one that the kill switch leaves no way to run. */
export async function settleMode(db: Db, companyId: string, spec: IssueSpec): Promise<IssueSpec> {
  const modes = modesOf(spec);
  if (modes.includes("native") && (await readSettings(db, companyId)).native) return spec;
  if (modes.includes("legacy") && spec.contract)
    throw new BulldogError("bad_request", "A one-shot command has no contract. Leave out --contract and --reviewer.");
  if (modes.includes("legacy")) return { ...spec, oneShot: true, fallback: [] };
  throw new BulldogError(NATIVE_OFF.code, `${NATIVE_OFF.reason} Give it --one-shot, or run \`${NATIVE_OFF.command}\`.`);
}

/** Delivers a completed one-shot run's branch, and hands its issue to a person. */
export async function finishOneShot(context: Context, run: Row<"runs">): Promise<void> {
  const workspace = await deliver(context, { ...run, completion_json: run.one_shot_json as string });
  await closeOneShot(context.db, run.id, workspace);
  context.changes.emit("ended", run.id, run.issue_id);
  await publish(context, run.issue_id);
}
