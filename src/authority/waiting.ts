// What an issue is waiting for, and what has arrived that its agent has not been told.
import {
  type Assessment,
  type AttentionFact,
  type Blocker,
  type Facts,
  type InteractionFact,
  isTerminal,
} from "../protocol/authority.ts";

export const openBlockers = ({ blockers }: Facts): Blocker[] => blockers.filter(({ status }) => !isTerminal(status));

export const unreadBlockers = ({ blockers }: Facts): Blocker[] =>
  blockers.filter(({ status, isRead }) => isTerminal(status) && !isRead);

/** Questions that the agent is to be woken for. */
export const openQuestions = ({ interactions }: Facts): InteractionFact[] =>
  interactions.filter(({ state, policy }) => state === "pending" && policy !== "none");

export function wakesAgent({ state, policy }: Pick<InteractionFact, "state" | "policy">): boolean {
  return (state === "accepted" && policy !== "none") || (state === "rejected" && policy === "wake_assignee");
}

export const unreadAnswers = ({ interactions }: Facts): InteractionFact[] =>
  interactions.filter((each) => !each.isRead && wakesAgent(each));

/** Requests that were sent down a route, and for which nobody has been asked yet. */
export function unasked({ attention }: Facts, route: "agent" | "board"): AttentionFact[] {
  return attention.filter(
    (each) => each.state === "routed" && each.route === route && !each.waitsOn && !each.canonicalId,
  );
}

/** The requests of the run that is being finalized. */
export function newRequests({ attention, run, trigger }: Assessment): AttentionFact[] {
  return trigger.kind === "runner_finalizer" ? attention.filter(({ runId }) => runId === run?.id) : [];
}
