// Frees the disk of what ended issues no longer need. Branches, commits and verdicts always stay.

import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { log } from "../host/log.ts";
import { toFailure } from "../protocol/errors.ts";
import type { IssueSpec } from "../protocol/issue.ts";
import type { GcOutcome, GcRequest } from "../protocol/upkeep.ts";
import { listCompanies } from "../store/company/companies.ts";
import { readSettings } from "../store/company/settings.ts";
import { dropAbandonedChunks } from "../store/fleet/parcels.ts";
import { deleteDeliveries } from "../store/people/webhooks.ts";
import { deleteEvents, expiredRuns, findEndedIssue, markEventsRemoved, whileEnded } from "../store/retention.ts";
import { fromNow, type Row } from "../store/tables.ts";
import { AgentRoom } from "../workspace/agent-room.ts";
import { removeFolder } from "../workspace/checkout.ts";
import type { Context } from "./context.ts";
import { whileClaimed } from "./fleet/claims.ts";

const EVENTS_PER_DELETE = 5000;
const DAY_MS = 86_400_000;
const FIRST_SWEEP_MS = 60_000;
const SWEEP_MS = 3_600_000;

const ago = (ms: number): string => fromNow(-ms);
const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);

/** Saves the checkout once more, and throws unless that finds nothing new. */
async function requireSaved({ home }: Context, issue: Row<"issues">): Promise<void> {
  const spec: IssueSpec = JSON.parse(issue.spec_json);
  const room = new AgentRoom({ home, issueId: issue.id, spec, variables: {}, mark: home.mark(issue.id) });
  const saved = await room.save("Work found in the checkout after its issue ended");
  if (saved && saved.commit !== (issue.head_commit ?? spec.workspace.base))
    throw new Error(`It holds work that is not on its branch: ${home.work(issue.id)}`);
}

async function removeCheckouts(
  context: Context,
  companyId: string,
  before: string,
): Promise<Omit<GcOutcome, "events">> {
  const { db, home } = context;
  const trash = join(home.root, "trash");
  const outcome: Omit<GcOutcome, "events"> = { checkouts: 0, kept: [] };
  for (const id of namesIn(home.work(""))) {
    const issue = await findEndedIssue(db, id, before);
    if (issue?.company_id !== companyId) continue;
    // The folder leaves in one step, so that neither a crash nor a retry meets half of it.
    const discard = (): void => {
      mkdirSync(trash, { recursive: true });
      renameSync(home.work(id), join(trash, crypto.randomUUID()));
      rmSync(home.variables(id), { force: true });
    };
    try {
      await requireSaved(context, issue);
      if (await whileEnded(db, issue, discard)) outcome.checkouts += 1;
    } catch (error) {
      outcome.kept.push({ key: issue.key, reason: toFailure(error).message });
    }
    await removeFolder(trash);
  }
  await removeFolder(trash);
  return outcome;
}

async function removeEvents({ db }: Context, companyId: string, before: string): Promise<number> {
  let removed = 0;
  for (
    let runs = await expiredRuns(db, companyId, before);
    runs.length > 0;
    runs = await expiredRuns(db, companyId, before)
  ) {
    for (const run of runs) {
      for (let after = 0; after < run.next_event_seq; after += EVENTS_PER_DELETE) {
        removed += await deleteEvents(db, run.id, after + EVENTS_PER_DELETE);
        await nextTurn();
      }
      await markEventsRemoved(db, run.id);
    }
  }
  return removed;
}

let lastCollection: Promise<unknown> = Promise.resolve();

/** Removes the events of issues past their retention, and their checkouts; on request, every ended issue's checkout. */
export function collect(context: Context, companyId: string, request?: GcRequest): Promise<GcOutcome> {
  const collection = lastCollection.then(async () => {
    const retained = ago(request?.olderThanMs ?? (await readSettings(context.db, companyId)).retention * DAY_MS);
    const checkouts = await removeCheckouts(context, companyId, request ? ago(request.olderThanMs ?? 0) : retained);
    await dropAbandonedChunks(context.db, companyId);
    await deleteDeliveries(context.db, companyId, retained);
    return { ...checkouts, events: await removeEvents(context, companyId, retained) };
  });
  lastCollection = collection.catch(() => {});
  return collection;
}

export async function collectHourly(context: Context): Promise<never> {
  const sweep = async (): Promise<void> => {
    for (const { id } of await listCompanies(context.db)) await collect(context, id);
  };
  for (let pause = FIRST_SWEEP_MS; ; pause = SWEEP_MS) {
    await sleep(pause, undefined, { ref: false });
    await whileClaimed(context, "gc", sweep).catch((error) => log("Old issues could not be cleaned up", error));
  }
}
