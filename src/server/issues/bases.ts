import { log } from "../../host/log.ts";
import { listContributions, settleBase } from "../../store/issues/lineage.ts";
import { loadIssue } from "../../store/rows.ts";
import { Git } from "../../workspace/git.ts";
import { joinWork } from "../../workspace/join.ts";
import type { Context } from "../context.ts";
import { keepObjects, storeWith } from "../fleet/objects.ts";

/**
 * Gives an issue that builds on others its base: its parent's latest snapshot, with the work that it waited for.
 * That work then earns it no credit. What does not merge cleanly here is merged in the checkout, for the agent.
 */
export async function chooseBase(context: Context, issueId: string): Promise<void> {
  const { db, changes, isTeam } = context;
  const { spec, company_id } = await loadIssue(db, issueId);
  const { storeId } = spec.workspace;
  const contributions = await listContributions(db, issueId, storeId);
  let base = (spec.parent && (await loadIssue(db, spec.parent)).head_commit) || spec.workspace.base;
  const shelf = { companyId: company_id, storeId };
  const store = Git.store(await storeWith(context, shelf, [base, ...contributions.map(({ commit }) => commit)]));
  try {
    for (const contribution of contributions) {
      const joined = await joinWork(store, base, contribution);
      if (joined?.conflicts.length) break;
      if (joined) await store.run(["update-ref", `refs/joined/${issueId}`, joined.commit]);
      base = joined?.commit ?? base;
    }
  } catch (error) {
    log("The work that an issue waited for could not be merged into its base", error, { issueId });
  }
  if (isTeam && base !== spec.workspace.base) await keepObjects(db, shelf, store.cwd, [base]);
  await settleBase(db, issueId, base);
  changes.state(issueId);
}
