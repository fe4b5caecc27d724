// A reference counts only if it leads to a record of this issue whose verdict did not come from the agent.
import type { InteractionState } from "../protocol/attention.ts";
import type { Facts, Finding, Outcome, WorkProductState } from "../protocol/authority.ts";
import { hasFailed, type Receipt } from "../protocol/proof.ts";
import type { RunResult } from "../protocol/prp/result.ts";

const WORST_FIRST: Outcome[] = ["rejected", "unverifiable", "missing", "accepted"];
const UNKNOWN: Finding = { outcome: "missing", reason: "reference_unknown" };

const OUTCOMES: Record<InteractionState, Outcome> & Record<WorkProductState, Outcome> = {
  pending: "missing",
  accepted: "accepted",
  approved: "accepted",
  merged: "accepted",
  rejected: "rejected",
  expired: "rejected",
  withdrawn: "rejected",
  failed: "rejected",
  changes_requested: "rejected",
};

export function weighReceipt(receipt: Receipt): Finding {
  const outcome = receipt.status === "passed" ? "accepted" : hasFailed(receipt) ? "rejected" : "unverifiable";
  return { outcome, reason: `check_${receipt.status}` };
}

function weighReference(reference: string, facts: Facts): Finding {
  const [, kind, id] = /^(\w+):(.+)$/.exec(reference) ?? [];
  switch (kind) {
    case "event": {
      const event = facts.citedEvents.find(({ seq }) => String(seq) === id);
      if (!event) return UNKNOWN;
      return event.receipt ? weighReceipt(event.receipt) : { outcome: "unverifiable", reason: "event_not_a_check" };
    }
    case "approval":
    case "interaction": {
      const asked = facts.interactions.find((each) => each.id === id);
      if (!asked || (kind === "approval" && asked.kind !== kind)) return UNKNOWN;
      return { outcome: OUTCOMES[asked.state], reason: `${kind}_${asked.state}` };
    }
    case "attachment":
    case "work_product": {
      const state = facts.workProducts.find((each) => each.id === id)?.state;
      if (!state) return UNKNOWN;
      if (kind === "attachment") return { outcome: "unverifiable", reason: "attachment_has_no_verdict" };
      return { outcome: state === "pending" ? "unverifiable" : OUTCOMES[state], reason: `${kind}_${state}` };
    }
    default:
      return { outcome: "unverifiable", reason: "reference_is_prose" };
  }
}

/** The worst of a criterion's references. */
export function weighReferences(references: string[], facts: Facts): Finding {
  const rank = ({ outcome }: Finding): number => WORST_FIRST.indexOf(outcome);
  const findings = references.map((each) => weighReference(each, facts)).sort((a, b) => rank(a) - rank(b));
  return findings[0] ?? { outcome: "missing", reason: "no_references" };
}

export function weighVerification({ status, artifactRef }: RunResult["verification"][number], facts: Facts): Finding {
  if (status !== "passed")
    return { outcome: status === "failed" ? "rejected" : "missing", reason: `reported_${status}` };
  return artifactRef ? weighReference(artifactRef, facts) : { outcome: "unverifiable", reason: "no_references" };
}

/** Counts what is on record, never what the report lists. Kind `file` also counts the files that the work wrote. */
export function countArtifacts(kind: string, { workProducts, run }: Facts): number {
  const attached = workProducts.filter((each) => each.kind === kind && OUTCOMES[each.state] !== "rejected");
  const written = kind === "file" ? (run?.proof?.changes.filter(({ operation }) => operation !== "delete") ?? []) : [];
  return Math.max(attached.length, written.length);
}
