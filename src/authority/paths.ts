// The live paths that the arbiter's lines open: who or what moves the issue next.
import type { NewInteraction } from "../protocol/attention.ts";
import type { Assessment, AttentionFact, Effect, Wake } from "../protocol/authority.ts";
import { BOARD, type GovernedGate } from "../protocol/contract.ts";
import { timestamp } from "../protocol/prp/fields.ts";
import { headline } from "../protocol/text.ts";
import { spaced } from "../protocol/wording.ts";
import { gateOwner, verdictsOf } from "./assess.ts";
import { isApproval } from "./attention.ts";
import {
  describeAnswer,
  describeBlocker,
  describeSettled,
  GO_ON,
  join,
  otherTrackMessage,
  repairMessage,
  retryMessage,
  yieldMessage,
} from "./feedback.ts";
import { newRequests, openBlockers, openQuestions, unasked, unreadAnswers, unreadBlockers } from "./waiting.ts";

/** The effects that make a line's path, or why it cannot be made. */
export type Path = Effect[] | { noPath: string };

const RETRY_DELAY_MS = 500;
const YIELDS_SPENT = "The agent kept yielding without finishing.";
const NOTIFY: Effect = { kind: "notify_owner" };
const AWAIT_ISSUES: Effect = { kind: "enqueue_continuation", heldFor: "dependency" };
const BLOCK_ON_ISSUES: Effect = { kind: "bind_blocker", heldFor: "dependency" };

/** Failures that a new run may well not meet. Any other waits for a person. */
const TRANSIENT = new Set([
  "harness_exited",
  "harness_error",
  "provider_error",
  "turn_interrupted",
  "turn_stalled",
  "runner_restarted",
  "runner_lost",
]);

/** Failures whose cause passes or is mended outside the issue. The gate holds the next run until then. */
const HELD = new Set(["provider_quota", "provider_login", "daily_budget_spent"]);

export const release = (): Effect[] => [{ kind: "release_checkout" }];
export const recover = (reason: string): Effect[] => [{ kind: "record_finalization_error", owner: BOARD, reason }];

/** Every wake also carries whatever has arrived since the agent last ran. */
function enqueue(
  a: Assessment,
  wake: Wake,
  kind: "enqueue_continuation" | "schedule_retry" = "enqueue_continuation",
): Effect[] {
  const [answers, blockers] = [unreadAnswers(a), unreadBlockers(a)];
  const settled = newRequests(a).filter(({ state }) => state === "resolved");
  const news = [...settled.map(describeSettled), ...answers.map(describeAnswer), ...blockers.map(describeBlocker)];
  const tells = [...answers, ...blockers].map(({ id }) => id);
  return [{ kind, ...wake, message: join([...news, wake.message]) || null, tells }];
}

/** A wake that no person asked for needs some of its own allowance `left`, and money. */
function carryOn(a: Assessment, wake: Wake, left = 1, spent = "", kind?: "schedule_retry"): Path {
  if (left <= 0) return { noPath: spent };
  if (a.budget.spent) return { noPath: a.budget.spent };
  if (a.budget.tokens <= 0) return { noPath: "The issue has used up its tokens (--max-tokens)." };
  return enqueue(a, wake, kind);
}

export function resume(a: Assessment): Effect[] {
  if (a.issue.hasRun) return enqueue(a, { wake: "resume", message: repairMessage(a) });
  return enqueue(a, { wake: "start", message: (a.trigger.kind === "board_user" && a.trigger.message) || null });
}

export function retryRun(a: Assessment): Path {
  const { code = "", message: why = "The run failed." } = a.run?.failure ?? {};
  const retry = (wake: Omit<Wake, "message">, left = 1): Path =>
    carryOn(a, { ...wake, message: retryMessage(a) }, left, why, "schedule_retry");
  if (code === "runner_stopped") return retry({ wake: "restart" });
  // The model may never have seen the last message.
  if (HELD.has(code))
    return carryOn(a, { wake: "held", message: a.run?.message ?? null }, a.budget.holds, why, "schedule_retry");
  return retry({ wake: "retry", delayMs: RETRY_DELAY_MS }, TRANSIENT.has(code) ? a.budget.retries : 0);
}

export function repair(a: Assessment): Path {
  if (a.isRefused) return resume(a);
  const spent = `No attempts are left. ${a.gaps[0]?.description}`;
  return carryOn(a, { wake: "repair", message: repairMessage(a) }, a.budget.repairs, spent);
}

export function afterDependency(a: Assessment): Path {
  if (a.issue.hasRun) return carryOn(a, { wake: "dependency", message: a.gaps.length > 0 ? repairMessage(a) : GO_ON });
  const cancelled = a.blockers.find(({ status }) => status === "cancelled");
  return cancelled ? { noPath: `It was to start after ${cancelled.key}, which was cancelled.` } : resume(a);
}

export function afterSettledRequest(a: Assessment): Path {
  const delayMs = Math.max(...newRequests(a).map((each) => each.delayMs));
  return carryOn(a, { wake: "yield", message: GO_ON, delayMs }, a.budget.yields, YIELDS_SPENT);
}

export const afterInput = (a: Assessment): Path => carryOn(a, { wake: "answer", message: GO_ON });

export function askAgents(a: Assessment): Effect[] {
  const delegate = ({ id, resolver, request }: AttentionFact): Effect => ({
    kind: "create_delegated_issue",
    attentionId: id,
    agentId: resolver ?? "",
    task: `${request.question}\n\nAnother agent asks this. Give your answer as the summary of paperclip_finish.`,
  });
  return [...unasked(a, "agent").map(delegate), AWAIT_ISSUES];
}

function toQuestion({ id, request, expiresAt }: AttentionFact): NewInteraction {
  return {
    kind: isApproval(request) ? "approval" : "question",
    title: headline(request.question),
    prompt: request.question,
    payload: { choices: request.choices, action: request.action, resource: request.resource },
    attentionId: id,
    expiresAt,
  };
}

const ask = (question: NewInteraction): Effect => ({ kind: "create_interaction", question });

/** A request for a review of finished work is answered by that review, and needs no question of its own. */
function forPeople(a: Assessment): AttentionFact[] {
  return unasked(a, "board").filter(({ request }) => !(a.isFinished && request.class === "policy_review"));
}

export const askPeople = (a: Assessment): Effect[] => [...forPeople(a).map(toQuestion).map(ask), NOTIFY];

/** An agent's request for a gate's approval is put as that very gate. */
export function askGates(a: Assessment): Effect[] {
  const isAsked = (gate: GovernedGate): boolean =>
    verdictsOf(a).some((each) => each.state === "pending" && each.gate === gate.kind && each.owner === gateOwner(gate));
  const requests = forPeople(a).filter(({ request }) => request.class === "governed_action");
  const question = (gate: GovernedGate): NewInteraction => ({
    kind: "approval",
    title: `Gate: ${spaced(gate.kind)}`,
    prompt: "The contract needs this approval of the finished work.",
    policy: "none",
    owner: gateOwner(gate),
    gate: gate.kind,
    attentionId: requests.find(({ request }) => request.action === gate.kind)?.id,
  });
  return [...a.openGates.filter((gate) => !isAsked(gate)).map((gate) => ask(question(gate))), NOTIFY];
}

export function askReviewer({ reviewer, holds, gaps }: Assessment): Effect[] {
  const reason = holds.join(", ") || (gaps.length > 0 ? "gaps_remain" : "review_requested");
  return [{ kind: "bind_reviewer", owner: reviewer ?? BOARD, reason }, NOTIFY];
}

/** The unmet criteria that a blocker leaves free to work on. One that names none stops them all. */
function freeCriteria({ run, criteria, budget }: Assessment): string[] {
  const named = run?.result?.blocker?.criterionIds;
  if (!Array.isArray(named) || named.length === 0 || budget.yields <= 0) return [];
  const isOpen = criteria.filter(({ required, met, claimed }) => required && !met && claimed !== "satisfied");
  return isOpen.filter(({ id, reason }) => !named.includes(id) && reason !== "review_pending").map(({ id }) => id);
}

export function hasOtherTrack(a: Assessment): boolean {
  if (freeCriteria(a).length > 0) return true;
  return forPeople(a).length === 0 && openBlockers(a).some(({ kind }) => kind === "child");
}

export function otherTrack(a: Assessment): Path {
  const free = freeCriteria(a);
  if (free.length === 0) return [AWAIT_ISSUES];
  return carryOn(a, { wake: "yield", message: otherTrackMessage(free) });
}

export function bindBlocker(a: Assessment): Effect[] {
  const reason = a.run?.result?.blocker?.unblockAction ?? "";
  const blocker: Effect = openBlockers(a).length > 0 ? BLOCK_ON_ISSUES : { kind: "bind_blocker", owner: BOARD, reason };
  return [blocker, ...askPeople(a)];
}

/** A yield waits for what is on record as open. What its note says is never a reason to wait. */
export function afterYield(a: Assessment): Path {
  if (openBlockers(a).length > 0) return [AWAIT_ISSUES];
  const continuation = a.run?.result?.continuation;
  const kind = continuation?.kind;
  const notBefore = timestamp.safeParse(continuation?.notBefore).data;
  const waitsForNothing = !notBefore && (kind === "response_wake" || kind === "delegated_issue" || kind === "monitor");
  if (waitsForNothing || a.trigger.kind === "interaction")
    return { noPath: "The agent is waiting, but nothing that would wake it is open." };
  return carryOn(a, { wake: "yield", message: yieldMessage(a), notBefore }, a.budget.yields, YIELDS_SPENT);
}

export const hasQuestions = (a: Assessment): boolean => forPeople(a).length + openQuestions(a).length > 0;

/** The path that goes with a status that a person wrote. A run under way is a path already. */
export function afterStatusWrite(a: Assessment): Effect[] {
  if (a.trigger.kind !== "board_user" || a.trigger.action !== "status") return [];
  const { status, message } = a.trigger;
  const reason = message ?? "A person set this status.";
  if (status === "done") return release();
  if (status === "in_review") return [{ kind: "bind_reviewer", owner: a.reviewer ?? BOARD, reason }];
  if (status === "blocked") return [{ kind: "bind_blocker", owner: BOARD, reason }];
  if (a.issue.checkoutRunId || status === "backlog") return [];
  return openBlockers(a).length > 0 ? [BLOCK_ON_ISSUES] : resume(a);
}
