import type { ReactNode } from "react";
import { Link } from "wouter";
import type { BulldogClient, IssueView } from "../../client/index.ts";
import { Problem, uncoloured, useAction } from "../../client/react/index.ts";
import type { Proof } from "../../protocol/proof.ts";
import type { Delay } from "../../protocol/spend.ts";
import { clip } from "../../protocol/text.ts";
import { BASES, describeWait, HOLDS } from "../../protocol/wording.ts";
import { useIsViewer } from "../caller.tsx";
import { Button } from "../ui.tsx";

/** Failures that only fresh values from the shell can mend. */
const STALE_VALUES = ["variable_missing", "provider_login"];

interface Step {
  title: string;
  reason: string;
  offers?: "review" | "retry";
}

export const proofOf = ({ verdict, oneShotProof }: IssueView): Proof | null => verdict?.proof ?? oneShotProof;

function reviewReason({ summary, verdict }: IssueView): string {
  const holds = summary.holds.map((hold) => HOLDS[hold](verdict?.proof ?? null));
  return holds.join(" ") || "The work is waiting for review.";
}

function queuedStep(issue: IssueView, delay: Delay | undefined): Step {
  const reason = describeWait(issue) ?? "Bulldog starts the next run.";
  if (!delay) return { title: "Queued", reason };
  if (delay.command.startsWith("bulldog retry")) return { title: "Waiting", reason, offers: "retry" };
  return { title: "Waiting", reason: `${reason}\nTo move it on: ${delay.command.replace("ISSUE", issue.key)}` };
}

export function nextStep(issue: IssueView): Step {
  const { path, basis, status, summary } = issue;
  if (status === "cancelled") return { title: "Cancelled", reason: "Any work so far is kept.", offers: "retry" };
  if (!path)
    return {
      title: basis ? `Done, ${basis}` : "Done",
      reason: basis ? BASES[basis] : "",
      offers: summary.branch ? "review" : undefined,
    };
  switch (path.kind) {
    case "running":
      return { title: "The agent acts next", reason: path.cancelling ? "The run is stopping." : "A run is under way." };
    case "queued":
      return queuedStep(issue, path.delay);
    case "review":
      return { title: `Next: ${path.owner}`, reason: reviewReason(issue), offers: "review" };
    case "interaction":
      return { title: `Next: ${path.owner}`, reason: "A question in the thread is waiting for an answer." };
    case "dependency":
      return { title: "Waiting", reason: describeWait(issue) ?? path.reason };
    default:
      return { title: `Next: ${path.owner}`, reason: path.reason, offers: "retry" };
  }
}

function retry(client: BulldogClient, { id, path, runs }: IssueView): Promise<unknown> {
  const needsValues = !path || path.kind === "queued" || STALE_VALUES.includes(runs.at(-1)?.failure?.code ?? "");
  return needsValues ? client.relaunch(id) : client.act(id, "retry");
}

export const Says = ({ title, reason }: Step): ReactNode => (
  <>
    <strong>{title}.</strong> {clip(uncoloured(reason), 1000)}
  </>
);

/** Who acts next and why, with the button that moves the issue on. */
export function NextStep({ issue, isAlways = false }: { issue: IssueView; isAlways?: boolean }): ReactNode {
  const action = useAction();
  const step = nextStep(issue);
  const { offers } = step;
  const isViewer = useIsViewer();
  if (!isAlways && (issue.path?.kind === "running" || issue.path?.kind === "interaction" || (!issue.path && !offers)))
    return null;
  return (
    <div className="card next" data-kind={issue.path?.kind}>
      <p role="status">
        <Says {...step} />{" "}
      </p>
      {offers === "review" && (
        <Link href={`/issues/${issue.key}/review`} className="bd-button">
          {issue.path || isViewer ? "Review the work" : "Review and merge"}
        </Link>
      )}
      {offers === "retry" && !isViewer && (
        <Button onClick={() => action.run((client) => retry(client, issue))}>Retry</Button>
      )}
      <Problem error={action.error} />
    </div>
  );
}
