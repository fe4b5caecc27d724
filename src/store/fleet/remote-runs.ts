// What a runner on another machine may learn of the issues that it ran.
import { BulldogError } from "../../protocol/errors.ts";
import type { IssueSpec } from "../../protocol/issue.ts";
import { ENDED, loadIssue, lockBoundRun, type RunBinding } from "../rows.ts";
import type { Db } from "../tables.ts";
import type { Shelf } from "./parcels.ts";

export async function issueOfRun(db: Db, binding: RunBinding): Promise<{ id: string; spec: IssueSpec; shelf: Shelf }> {
  const run = await lockBoundRun(db, binding);
  if (run.status !== "running") throw new BulldogError("wrong_state", "The run is over.");
  const { id, spec, company_id } = await loadIssue(db, run.issue_id);
  return { id, spec, shelf: { companyId: company_id, storeId: spec.workspace.storeId } };
}

/** Those of the given issues that the runner has worked on, and that are done or cancelled. */
export async function endedIssues(db: Db, runnerId: string, ids: string[]): Promise<{ id: string; spec: IssueSpec }[]> {
  const ran = db.selectFrom("runs").select("issue_id").where("runner_id", "=", runnerId);
  const rows = await db
    .selectFrom("issues")
    .select(["id", "spec_json"])
    .where("id", "in", ran.where("issue_id", "in", ["", ...ids]))
    .where("status", "in", ENDED)
    .limit(20)
    .execute();
  return rows.map(({ id, spec_json }) => ({ id, spec: JSON.parse(spec_json) }));
}
