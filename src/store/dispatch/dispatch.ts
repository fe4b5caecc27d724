// Makes a run out of a wake. Every run starts here.

import { type Contract, describeTerms } from "../../protocol/contract.ts";
import type { AgentSpec, IssueSpec } from "../../protocol/issue.ts";
import { placeOf } from "../../protocol/place.ts";
import type { ModelEnvelope, RunInput } from "../../protocol/run-input.ts";
import { RETRY, type Spend } from "../../protocol/spend.ts";
import { logActivity } from "../issues/activity.ts";
import { latestContract } from "../issues/contracts.ts";
import { listContributions } from "../issues/lineage.ts";
import { unreadForRun } from "../people/inbox.ts";
import { notifyDelay } from "../people/notices.ts";
import { lockCompany, lockIssue, ownedBy } from "../rows.ts";
import { queueCommand } from "../runs/commands.ts";
import { identityOf, listRuns } from "../runs/runs.ts";
import { type Db, escapeId, fromJson, now, type Row } from "../tables.ts";
import { allowanceOf } from "./budget.ts";
import { type Admission, Gate } from "./gate.ts";
import { agentsOf } from "./lanes.ts";
import { delayColumns, nextWake } from "./queue.ts";
import { Roster, type Viewpoint } from "./roster.ts";

const MODE_RESOLVER_VERSION = "mode-resolver-v1";
const TAKEOVER =
  "Another agent began this task and ran out of quota. Its files are in your checkout. Go on from there.";

interface Dispatch extends Viewpoint {
  brief(spec: IssueSpec): ModelEnvelope["brief"];
  /** Hears of an issue that turned out to have nothing left to spend. */
  onSpent?(issueId: string): void;
}

type Offer = Dispatch & { runnerId: string };

/** Starts the oldest due wake that the gate lets through, if there is one. */
export async function startNextRun(db: Db, dispatch: Dispatch): Promise<Row<"runs"> | undefined> {
  for (;;) {
    const next = await nextWake(db, dispatch);
    if (!next) return undefined;
    const { wake, runnerId } = next;
    const outcome = await db.transaction().execute((tx) => admit(tx, wake, { ...dispatch, runnerId }));
    if (outcome !== "spent") return outcome;
    dispatch.onSpent?.(wake.issue_id);
  }
}

async function admit(tx: Db, seen: Row<"wakes">, dispatch: Offer): Promise<Row<"runs"> | "spent" | undefined> {
  // A company's starts take turns, so that two servers cannot both fill its last slot.
  await lockCompany(tx, seen.company_id);
  const issue = await lockIssue(tx, seen.issue_id);
  const wake = await tx.selectFrom("wakes").selectAll().where("id", "=", seen.id).executeTakeFirstOrThrow();
  const verdict = (await Gate.read(tx, issue.company_id)).judge(issue);
  if (wake.state !== "queued" || wake.not_before > now() || issue.checkout_run_id || !("mode" in verdict))
    return undefined;
  // The runner's row is held too, so a run cannot slip in behind a drain or a fence.
  await tx
    .updateTable("runners")
    .set((row) => ({ state: row.ref("state") }))
    .where("id", "=", dispatch.runnerId)
    .execute();
  const able = (await Roster.read(tx, dispatch)).judge({ ...issue, since: wake.not_before });
  if (!(Array.isArray(able) && able.includes(dispatch.runnerId))) return undefined;

  const thisWake = tx.updateTable("wakes").where("id", "=", wake.id);
  const { left, spent } = await allowanceOf(tx, issue, wake.kind === "resume");
  if (spent) {
    const delay = { code: "issue_budget", reason: spent.message, command: RETRY } as const;
    await thisWake.set(delayColumns(delay)).execute();
    await notifyDelay(tx, wake, delay);
    return "spent";
  }
  await thisWake.set({ state: "started" }).execute();
  return start(tx, issue, wake, { ...verdict, left }, dispatch);
}

async function start(
  tx: Db,
  before: Row<"issues">,
  wake: Row<"wakes">,
  { candidate, index, mode, left }: Admission & { left: Spend },
  { runnerId, brief, isTeam }: Offer,
): Promise<Row<"runs">> {
  const stored: IssueSpec = JSON.parse(before.spec_json);
  const agent = agentsOf(stored)[index] as AgentSpec;
  const earlier = await listRuns(tx, before.id);
  const contract = mode === "native" ? await latestContract(tx, before.id) : undefined;
  const isMove = candidate.id !== before.agent_id;
  const takeover = isMove && earlier.length > 0 && [TAKEOVER, fromJson(wake.message_json)].filter(Boolean).join("\n\n");
  const run = await tx
    .insertInto("runs")
    .values({
      ...ownedBy(wake),
      id: crypto.randomUUID(),
      number: earlier.length + 1,
      agent_id: candidate.id,
      account: candidate.account,
      session_id: earlier[0]?.session_id ?? crypto.randomUUID(),
      runner_id: runnerId,
      contract_id: contract?.id,
      wake: wake.kind,
      message_json: takeover ? JSON.stringify(takeover) : wake.message_json,
      runtime_mode: mode,
      runtime_mode_resolver_version: MODE_RESOLVER_VERSION,
      status: "running",
    })
    .returningAll()
    .executeTakeFirstOrThrow();
  const issue = await tx
    .updateTable("issues")
    .set({
      checkout_run_id: run.id,
      runner_id: runnerId,
      ...(before.status === "todo" && { status: "in_progress", status_version: before.status_version + 1 }),
      ...(isMove && { agent_id: candidate.id, harness: escapeId(agent.harness), conversation_json: null }),
    })
    .where("id", "=", before.id)
    .returningAll()
    .executeTakeFirstOrThrow();
  const command = (mode === "legacy" && agent.oneShot) || agent.command;
  const spec = { ...stored, agent: { ...agent, command }, ...(isTeam && { on: placeOf(stored.on, isTeam) }) };
  const input = describeRun(issue, run, spec, fromJson(contract?.contract_json), left, brief(spec));
  await queueCommand(tx, run.id, "run.prepare", mode === "native" ? await withInput(tx, input) : input);
  await logActivity(tx, run, "bulldog", "run.started", { runId: run.id, wake: wake.kind, mode });
  return run;
}

/** Adds the tools that the run may use, and what has arrived for it: messages, and the work that it waited for. */
async function withInput(tx: Db, input: RunInput): Promise<RunInput> {
  const { mode, withhold, workspace } = input.spec;
  const { issueId } = input.session.identity;
  const unread = await unreadForRun(tx, issueId);
  return {
    ...input,
    contributions: await listContributions(tx, issueId, workspace.storeId),
    session: { ...input.session, grant: { mode, withhold }, unread },
  };
}

function describeRun(
  issue: Row<"issues">,
  run: Row<"runs">,
  spec: IssueSpec,
  contract: Contract | null,
  left: Spend,
  brief: string,
): RunInput {
  const [terms, update] = [contract && describeTerms(contract), fromJson<string>(run.message_json)];
  return {
    mode: run.runtime_mode,
    spec,
    head: issue.head_commit ?? spec.workspace.base,
    baseline: fromJson(issue.baseline_json) ?? [],
    session: {
      identity: identityOf(run),
      envelope: {
        brief: terms ? `${brief}\n\n${terms}` : brief,
        // A resumed conversation has only the terms that it began with.
        update: update && terms && contract?.revision !== 1 ? `${update}\n\n${terms}` : update,
      },
      contract: {
        revision: String(contract?.revision ?? 0),
        criterionIds: contract?.criteria.map(({ id }) => id) ?? [],
      },
      conversation: fromJson(issue.conversation_json),
      timeoutMs: spec.limits.timeoutMs,
      tokensLeft: left.tokens,
      costLeftUsd: left.costUsd ?? undefined,
    },
  };
}
