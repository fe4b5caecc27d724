// Writes a status together with its live path. All of it happens inside the caller's transaction.

import { type Basis, type Effect, isTerminal, type Move } from "../../protocol/authority.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { logActivity } from "../issues/activity.ts";
import { listBlockers } from "../issues/dependencies.ts";
import { awaitDependencies, closePaths, openWait, queueWake } from "../issues/waits.ts";
import { openInteraction, withdrawInteractions } from "../people/interactions.ts";
import { notifyEnd } from "../people/notices.ts";
import { ownerOf } from "../rows.ts";
import { queueCommand, queueRelease } from "../runs/commands.ts";
import type { Owned } from "../schema/issues.ts";
import type { Db, Row } from "../tables.ts";
import { bindRequest, closeRequests } from "./attention.ts";

export interface MoveOptions {
  /** The run whose work the move is about. */
  runId?: string | null;
  basis?: Basis;
  /** Why that run, or the issue, cannot go on. */
  failureCode?: string;
  /** The run that holds the issue is not over. */
  keepsCheckout?: boolean;
  /** Makes an issue that puts a question to another agent, and returns its id. */
  delegate?(agentId: string, task: string): Promise<string>;
}

const WAITS = {
  bind_reviewer: "review",
  bind_blocker: "blocker",
  record_finalization_error: "recovery",
  record_expiry: "recovery",
  schedule_reconciliation: "recovery",
  release_run_resources: "parked",
} as const;

/** New work makes a gate's question about the old work void, and a delegated question's answer goes with the wake. */
async function prepareWake(tx: Db, { issue_id }: Owned, tells: string[]): Promise<void> {
  await withdrawInteractions(tx, issue_id, ({ gate }) => gate !== null);
  if (tells.length === 0) return;
  for (const { id, summary } of await listBlockers(tx, issue_id))
    if (tells.includes(id)) await closeRequests(tx, issue_id, ({ waits_on }) => waits_on === id, "resolved", summary);
}

/** Writes an effect's own row, and returns the id of what it acts on. */
async function applyEffect(tx: Db, owned: Owned, effect: Effect, options: MoveOptions): Promise<string> {
  const { runId = null, delegate } = options;
  if ("heldFor" in effect) return awaitDependencies(tx, owned);
  if ("owner" in effect) return openWait(tx, owned, WAITS[effect.kind], { ...effect, code: options.failureCode });
  if ("wake" in effect) {
    await prepareWake(tx, owned, effect.tells ?? []);
    return queueWake(tx, owned, effect);
  }
  if (effect.kind === "create_interaction") {
    const id = await openInteraction(tx, owned, { ...effect.question, runId });
    if (effect.question.attentionId) await bindRequest(tx, effect.question.attentionId, id);
    return id;
  }
  if (effect.kind === "create_delegated_issue" && delegate) {
    const id = await delegate(effect.agentId, effect.task);
    await bindRequest(tx, effect.attentionId, id);
    return id;
  }
  if (effect.kind === "accept_replacement_turn" && runId) {
    await queueCommand(tx, runId, "turn.interrupt", { message: effect.message });
    return runId;
  }
  // `moveIssue` frees the checkout and ends the old paths, and the issue's stream tells its owner.
  if (["release_checkout", "cancel_continuations", "notify_owner"].includes(effect.kind)) return owned.issue_id;
  throw new BulldogError("effect_unknown", `The effect ${effect.kind} cannot be applied.`);
}

/** The caller holds the issue's row. Returns each effect's target. */
export async function moveIssue(
  tx: Db,
  issue: Row<"issues">,
  { toStatus, effects, keepsPaths }: Move,
  options: MoveOptions = {},
): Promise<string[]> {
  const owned = ownerOf(issue);
  const basis = toStatus === "done" ? (options.basis ?? "reviewed") : null;
  await tx
    .updateTable("issues")
    .set({
      ...(toStatus && { status: toStatus, status_version: issue.status_version + 1, basis }),
      checkout_run_id: options.keepsCheckout ? issue.checkout_run_id : null,
    })
    .where("id", "=", issue.id)
    .execute();
  if (!keepsPaths) await closePaths(tx, issue.id);
  if (toStatus && isTerminal(toStatus)) {
    await withdrawInteractions(tx, issue.id, () => true);
    await closeRequests(tx, issue.id, () => true, "superseded");
    await queueRelease(tx, issue);
    if (toStatus !== issue.status) await notifyEnd(tx, issue, toStatus === "done" ? toStatus : "cancelled");
  }
  const targets: string[] = [];
  for (const effect of effects) targets.push(await applyEffect(tx, owned, effect, options));
  if (toStatus && toStatus !== issue.status)
    await logActivity(tx, owned, "bulldog", "issue.status_changed", { from: issue.status, to: toStatus });
  return targets;
}
