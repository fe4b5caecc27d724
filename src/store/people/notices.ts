// What webhooks tell of. A notice is queued in the transaction of its cause, and quotes no agent, check or harness.
import { quote } from "shell-quote";
import type { InteractionView } from "../../protocol/attention.ts";
import type { WaitKind } from "../../protocol/authority.ts";
import { BOARD } from "../../protocol/contract.ts";
import { answerCommand, toRequest } from "../../protocol/requests.ts";
import { type Delay, RETRY } from "../../protocol/spend.ts";
import { branchOf } from "../../protocol/views.ts";
import type { WebhookEvent } from "../../protocol/webhooks.ts";
import { loadIssue, type Owner, ownedBy, ownerOf } from "../rows.ts";
import type { Db, Row } from "../tables.ts";
import { listWebhooks } from "./webhooks.ts";

interface Notice {
  type: WebhookEvent;
  reason: string | null;
  /** `ISSUE` stands for the issue's key. */
  command: string;
}

const HOST_PATH = /(?<![\w./~-])(?:file:\/\/)?~?(?:\/[^\s/"'`]+){2,}\/?/g;

const needs = (reason: string, command = RETRY): Notice => ({ type: "issue.needs_person", reason, command });
const as = (owner: string): string => (owner === BOARD ? "" : ` --as ${quote([owner])}`);

/** A second notice with the same `cause` is dropped. */
async function notify(tx: Db, owner: Owner, cause: string, describe: () => Notice): Promise<void> {
  const webhooks = await listWebhooks(tx, owner.company_id);
  if (webhooks.length === 0) return;
  const { type, reason, command } = describe();
  const { key, title, status, basis, published_commit, spec } = await loadIssue(tx, owner.issue_id);
  const owned = ownedBy(owner);
  const data = {
    ...{ issueId: owner.issue_id, key, title: title.replace(HOST_PATH, "[path]"), status, basis, reason },
    branch: published_commit && branchOf(key),
    delegated: "parent" in spec,
    command: (type === "issue.done" && published_commit ? "bulldog merge ISSUE" : command).replace(
      /^(bulldog \w+) ISSUE/,
      `$1 ${key}`,
    ),
  };
  const body_json = JSON.stringify({ type, timestamp: owned.created_at, data });
  const effect = { ...owned, idempotency_key: cause, body_json, attempts: 0, next_attempt_at: owned.created_at };
  // What a webhook misses while it is off is kept for `webhook retry`.
  for (const { id, state } of webhooks.filter(({ events_json }) => JSON.parse(events_json).includes(type)))
    await tx
      .insertInto("webhook_effects")
      .values({
        ...effect,
        id: `msg_${crypto.randomUUID()}`,
        webhook_id: id,
        state: state === "active" ? "pending" : "failed",
      })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
}

/** `issue` is the row as it was before it ended. */
export function notifyEnd(tx: Db, issue: Row<"issues">, status: "done" | "cancelled"): Promise<void> {
  const notice = { type: `issue.${status}`, reason: null, command: "bulldog show ISSUE" } as const;
  return notify(tx, ownerOf(issue), `${issue.id}:${issue.status_version}`, () => notice);
}

export async function notifyWait(
  tx: Db,
  wait: Owner & { id: string; kind: WaitKind; owner: string },
  code?: string,
): Promise<void> {
  if (wait.kind === "dependency") return;
  await notify(tx, wait, wait.id, () => {
    if (wait.kind === "review") return needs("review", `bulldog approve ISSUE${as(wait.owner)}`);
    if (wait.kind === "blocker") return needs("blocker", `${RETRY} "your answer"`);
    if (wait.kind === "parked") return needs("stopped");
    if (code === "provider_login") return needs("login");
    if (code?.endsWith("_budget_spent")) return needs("budget");
    return { type: "issue.failed", reason: code ?? "recovery", command: RETRY };
  });
}

/** An interaction of kind `review` only records a verdict that has been given. */
export async function notifyQuestion(tx: Db, owner: Owner, asked: InteractionView): Promise<void> {
  if (asked.kind === "review") return;
  await notify(tx, owner, asked.id, () =>
    asked.kind === "approval"
      ? needs("approval", `bulldog approve ISSUE --id ${asked.id}${as(asked.owner)}`)
      : needs(
          asked.kind === "permission" ? "permission" : "question",
          answerCommand("ISSUE", toRequest(asked)) + as(asked.owner),
        ),
  );
}

export function notifyDelay(tx: Db, wake: Owner & { id: string }, { code, command }: Delay): Promise<void> {
  const reason = code === "login" ? code : code.endsWith("_budget") ? "budget" : "stopped";
  return notify(tx, wake, `${wake.id}:${code}`, () => needs(reason, command));
}
