// The agent's claim beside Bulldog's evidence. A claim is always attributed, and is never a status.
import type { ReactNode } from "react";
import type { IssueView, Verdict as VerdictView } from "../../client/index.ts";
import { CheckOutput, plain } from "../../client/react/index.ts";
import type { Proof } from "../../protocol/proof.ts";
import { clip, count, nameSome } from "../../protocol/text.ts";
import { sandboxOf } from "../../protocol/views.ts";
import { describeDecision, spaced } from "../../protocol/wording.ts";
import { compact, dollars, Facts, Status } from "../ui.tsx";
import { NextStep, proofOf } from "./next-step.tsx";

function fourFacts({ status, summary, verdict }: IssueView): [string, ReactNode][] {
  const claim = verdict?.claim?.reportedWorkDisposition;
  const isRunning = summary.runStatus === "running";
  return [
    ["Turn", verdict?.turnState ?? (isRunning ? "under way" : "none")],
    ["Run", summary.runStatus ?? "not started"],
    ["Claim", claim ? `agent reported ${spaced(claim)}` : isRunning ? "none yet" : "none"],
    ["Issue", <Status key="status" status={status} />],
  ];
}

export function Summary({ issue }: { issue: IssueView }): ReactNode {
  const { spec, summary } = issue;
  const { inputTokens, outputTokens, costUsd } = summary.usage;
  const tokens = inputTokens + outputTokens;
  return (
    <>
      <Facts facts={fourFacts(issue)} />
      <Facts
        facts={[
          ["Agent", [issue.harness, spec.agent.model].filter(Boolean).join(", ")],
          ["Attempts", `${summary.attempts} (${spec.limits.attempts} to a set)`],
          ["Tokens", `${compact(tokens)} of ${compact(spec.limits.maxTokens)}`],
          ["Cost", costUsd === null ? "not reported" : dollars(costUsd)],
          ["Sandbox", sandboxOf(issue)],
          ["Mode", summary.resolvedMode],
        ]}
      />
      <Facts
        facts={[
          ["Repository", spec.workspace.repository.split("/").at(-1)],
          ["Branch", summary.branch && <code>{summary.branch}</code>],
          [
            "Checks",
            spec.checks.length === 0 ? "none" : spec.checks.map((check) => <code key={check}>{plain(check)}</code>),
          ],
        ]}
      />
    </>
  );
}

function Criteria({ verdict: { criteria, proof } }: { verdict: VerdictView }): ReactNode {
  return criteria.map(({ id, description, check, claimed, outcome, reason }) => (
    <div key={id} className="card">
      <h3>{check ? <code>{plain(check)}</code> : plain(clip(description, 1000))}</h3>
      <Facts
        className="facts across"
        facts={[
          ["The agent's claim", claimed ? spaced(claimed) : "none"],
          ["The evidence", <strong key="outcome">{outcome}</strong>],
          ["Reason", spaced(reason)],
        ]}
      />
      {proof?.receipts
        .filter(({ command }) => command === check)
        .map((receipt) => (
          <CheckOutput key={receipt.round} receipt={receipt} />
        ))}
    </div>
  ));
}

function Claim({ claim }: Pick<VerdictView, "claim">): ReactNode {
  if (!claim) return <p className="muted">The agent gave no report.</p>;
  const says = claim.verification
    .slice(0, 10)
    .map(
      ({ commandOrCheck, status }) =>
        `It says that ${clip(commandOrCheck, 200)} ${status.replace("not_run", "was not run")}.`,
    );
  return (
    <>
      <blockquote className="bd-quote">{plain(clip(claim.summary, 1000))}</blockquote>
      {says.length > 0 && <p className="bd-note">{plain(says.join("\n"))}</p>}
    </>
  );
}

function Recovery({ finalization }: Pick<IssueView, "finalization">): ReactNode {
  if (!finalization?.failureCode) return null;
  const { failureCode, attempt, maxAttempts, recoveryOwner, claim } = finalization;
  return (
    <p className="bd-problem">
      Finalizing failed ({spaced(failureCode)}) at attempt {attempt} of {maxAttempts}. Recovery is with{" "}
      {recoveryOwner ?? "Bulldog"}. {claim && `The agent reported: "${plain(claim)}"`}
    </p>
  );
}

function Changes({ proof }: { proof: Proof }): ReactNode {
  const paths = (list: string[]): string => plain(nameSome(list, 50));
  return (
    <section>
      <h2>Changes</h2>
      <Facts
        facts={[
          [count(proof.changeCount, "file"), paths(proof.changes.map(({ path }) => path)) || "none"],
          ["Protected", paths(proof.protectedPaths) || "none touched"],
          ["Left out", paths(proof.ignoredPaths)],
        ]}
      />
    </section>
  );
}

export function Verdict({ issue }: { issue: IssueView }): ReactNode {
  const { verdict, summary } = issue;
  const proof = proofOf(issue);

  return (
    <>
      <Facts className="facts across card" facts={fourFacts(issue)} />
      <section>
        <h2>Decision</h2>
        <p>
          {verdict
            ? describeDecision(verdict, summary.issueStatusBefore ?? issue.status)
            : issue.oneShotProof
              ? "A one-shot run makes no report, so the judgement is yours."
              : "None yet. Bulldog decides once the run has ended and the checks have run."}
        </p>
        <Recovery finalization={issue.finalization} />
        {verdict?.isApplied === false && <p className="muted">Bulldog is only observing, so this was not applied.</p>}
      </section>
      {verdict?.runId && (
        <>
          <section>
            <h2>What the agent reported</h2>
            <Claim claim={verdict.claim} />
          </section>
          <section>
            <h2>Claim against evidence</h2>
            <Criteria verdict={verdict} />
          </section>
        </>
      )}
      {issue.oneShotProof && (
        <section>
          <h2>Checks</h2>
          {issue.oneShotProof.receipts.map((receipt) => (
            <CheckOutput
              key={receipt.round + receipt.command}
              receipt={receipt}
              label={<code>{plain(receipt.command)}</code>}
            />
          ))}
        </section>
      )}
      {proof && <Changes proof={proof} />}
      <section>
        <h2>Who acts next</h2>
        <NextStep issue={issue} isAlways />
      </section>
    </>
  );
}
