// An issue in plain words: the agent's claim beside Bulldog's evidence, and who acts next.
import type { Basis, Hold } from "../protocol/authority.ts";
import { hasFailed, type Proof } from "../protocol/proof.ts";
import { clip, count, nameSome } from "../protocol/text.ts";
import type { IssueRow, IssueView } from "../protocol/views.ts";
import { type Colors, indent, inert } from "./output.ts";
import { describeReceipt, excerpt } from "./receipts.ts";

const LABEL_WIDTH = 10;

const BASES: Record<Basis, string> = {
  verified: "The checks fail without the agent's work and pass with it.",
  unbroken: "The checks pass, but they passed before too, so they do not show that the task is done.",
  reviewed: "You approved this work.",
  claimed: "This rests on the agent's word (--trust).",
};

const HOLDS: Record<Hold, (proof: Proof | null) => string> = {
  no_checks: () => "There is no check, so nothing shows that the work is right.",
  no_change: () => "The agent changed nothing.",
  needs_edited_tests: () => "The checks pass only with the agent's changes to protected files.",
  check_unavailable: () => "Bulldog could not run a check.",
  secret_in_diff: (proof) => `The result seems to hold a secret, in ${nameSome(proof?.secretPaths ?? [])}.`,
  submodule_changed: (proof) =>
    `The agent changed ${nameSome(proof?.changedSubmodules ?? [])}, a submodule, which has a branch of its own.`,
  no_report: () => "The agent never reported, even when reminded.",
};

/** A few words for where an issue stands. */
export function stateOf({ status, basis, path }: IssueRow): string {
  if (path?.kind === "running") return path.cancelling ? "cancelling" : "running";
  if (path?.kind === "queued") return "queued";
  if (path?.kind === "recovery") return "stopped";
  return basis ? `${status}, ${basis}` : status.replace("_", " ");
}

export function paintState(issue: IssueRow, colors: Colors): string {
  const needsPerson = issue.status === "in_review" || issue.status === "blocked";
  const paint =
    issue.status === "done"
      ? colors.green
      : issue.path?.kind === "recovery"
        ? colors.red
        : needsPerson
          ? colors.yellow
          : String;
  return paint(stateOf(issue));
}

function reasons({ basis, path, summary, verdict }: IssueView): string[] {
  if (basis) return [BASES[basis]];
  if (path?.kind === "recovery") return [clip(path.reason, 2000)];
  if (path?.kind === "blocker") return [`The agent asks: "${clip(path.reason, 1000)}"`];
  if (path?.kind !== "review") return [];
  return summary.holds.length > 0
    ? summary.holds.map((hold) => HOLDS[hold](verdict?.proof ?? null))
    : ["The work is waiting for your review."];
}

function claim({ verdict }: IssueView): string[] {
  if (!verdict?.runId) return [];
  if (!verdict.claim) return ["The agent gave no report."];
  const { reportedWorkDisposition, summary, verification } = verdict.claim;
  return [
    `The agent reported ${reportedWorkDisposition.replace("_", " ")}: "${clip(summary, 1000)}"`,
    ...verification
      .slice(0, 10)
      .map(
        ({ commandOrCheck, status }) =>
          `It says that ${clip(commandOrCheck, 200)} ${status.replace("not_run", "was not run")}.`,
      ),
  ];
}

function evidence({ spec, verdict }: IssueView, colors: Colors): string[] {
  if (!verdict?.runId) return [];
  return spec.checks.flatMap((check) => {
    const receipts = verdict.proof?.receipts.filter(({ command }) => command === check) ?? [];
    const telling = receipts.find(
      (each) =>
        (each.round === "result" || each.round === "originals") && (hasFailed(each) || each.status === "unavailable"),
    );
    const rounds = receipts.map((receipt) => `  ${describeReceipt(receipt, colors)}`);
    return [
      inert(check),
      ...(rounds.length > 0 ? rounds : ["  not run"]),
      ...excerpt(telling?.output ?? "", 8, colors),
    ];
  });
}

function changes({ summary, verdict }: IssueView): string[] {
  const proof = verdict?.proof;
  if (!proof) return summary.branch ? [`Saved on ${summary.branch}`] : [];
  const listed = (label: string, paths: string[]): string[] =>
    paths.length > 0 ? [`${label}: ${nameSome(paths)}`] : [];
  return [
    ...listed(
      `${count(proof.changeCount, "file")}${summary.branch ? ` on ${summary.branch}` : ""}`,
      proof.changes.map(({ path }) => path),
    ),
    ...listed("Protected", proof.protectedPaths),
    ...listed("Ignored by git and left out", proof.ignoredPaths),
  ];
}

function spend({ summary: { attempts, usage }, spec }: IssueView): string {
  const tokens = usage.inputTokens + usage.outputTokens;
  const cost = usage.costUsd === null ? "cost unknown" : `$${usage.costUsd.toFixed(usage.costUsd < 1 ? 4 : 2)}`;
  return [
    count(attempts, "attempt"),
    ...(tokens > 0 ? [count(tokens, "token"), cost] : []),
    ...(spec.sandbox === "off" ? ["no sandbox"] : []),
    ...(spec.sandbox === "isolated" ? ["in an environment marked as isolated"] : []),
  ].join(", ");
}

function nextSteps({ key, status, path, summary }: IssueView): string[] {
  const look = summary.branch ? [`bulldog diff ${key}`] : [];
  if (status === "done") return summary.branch ? [...look, `bulldog merge ${key}`] : [];
  if (path?.kind === "review") return [...look, `bulldog approve ${key}`, `bulldog reject ${key} "what to change"`];
  if (path?.kind === "running" || path?.kind === "queued") return [`bulldog logs ${key} -f`];
  return [...look, `bulldog retry ${key}${path?.kind === "blocker" ? ' "your answer"' : ""}`];
}

export function renderVerdict(issue: IssueView, colors: Colors): string {
  const section = (label: string, lines: string[]): string[] =>
    lines.length > 0
      ? [colors.dim(label.padEnd(LABEL_WIDTH)) + indent(lines.join("\n"), " ".repeat(LABEL_WIDTH)).slice(LABEL_WIDTH)]
      : [];
  return [
    `${colors.bold(issue.key)}  ${inert(issue.title)}`,
    ...section("Verdict", [colors.bold(paintState(issue, colors)), ...reasons(issue).map(inert)]),
    ...section("Claim", claim(issue).map(inert)),
    ...section("Evidence", evidence(issue, colors)),
    ...section("Changes", changes(issue).map(inert)),
    ...section("Used", [spend(issue)]),
    ...section("Next", nextSteps(issue)),
  ].join("\n");
}
