// An issue in plain words: the agent's claim beside Bulldog's evidence, and who acts next.

import { quote } from "shell-quote";
import type { InteractionView } from "../../protocol/attention.ts";
import { BOARD } from "../../protocol/contract.ts";
import { hasFailed } from "../../protocol/proof.ts";
import { answerCommand, pendingRequests } from "../../protocol/requests.ts";
import { needsPerson } from "../../protocol/spend.ts";
import { clip, count, nameSome } from "../../protocol/text.ts";
import { formatCost } from "../../protocol/units.ts";
import { type IssueView, sandboxOf } from "../../protocol/views.ts";
import {
  BASES,
  describeAxes,
  describeCriterion,
  describeDecision,
  describeWait,
  HOLDS,
  spaced,
} from "../../protocol/wording.ts";
import { type Colors, indent, inert } from "../output.ts";
import { renderRequest } from "./questions.ts";
import { describeReceipt, excerpt } from "./receipts.ts";
import { paintState } from "./state.ts";

const LABEL_WIDTH = 10;

/** A gate is settled with `approve` and `reject`, so it shows no choices. */
function describeInteraction(interaction: InteractionView): string[] {
  const { gate, owner, expiresAt } = interaction;
  if (gate) return [`The ${spaced(gate)} gate is waiting for ${owner}.`];
  const expiry = expiresAt ? [`An answer wakes the agent. The question expires at ${expiresAt}.`] : [];
  return [...pendingRequests([interaction]).map(renderRequest), ...expiry];
}

function reasons({ basis, path, summary, verdict, interactions }: IssueView): string[] {
  if (basis) return [BASES[basis]];
  switch (path?.kind) {
    case "queued":
      return describeWait({ path })?.split("\n") ?? [];
    case "recovery":
    case "parked":
    case "dependency":
      return [clip(path.reason, 2000)];
    case "blocker":
      return [
        verdict?.reasonCode === "task_wide_blocker_bound"
          ? `The agent asks: "${clip(path.reason, 1000)}"`
          : clip(path.reason, 1000),
      ];
    case "interaction":
      return interactions.flatMap(describeInteraction);
    case "review": {
      if (path.reason === "one_shot") return ["A one-shot command makes no claim, so its work waits for your review."];
      const found = [...summary.holds.map((hold) => HOLDS[hold](verdict?.proof ?? null)), ...(verdict?.gaps ?? [])];
      const whose = path.owner === BOARD ? "your" : `${path.owner}'s`;
      return found.length > 0 ? found.map((each) => clip(each, 1000)) : [`The work is waiting for ${whose} review.`];
    }
    default:
      return [];
  }
}

function decision({ verdict, finalization, summary, status }: IssueView): string[] {
  const axes = finalization ? [describeAxes(finalization.axes)] : [];
  if (verdict) {
    const words = describeDecision(verdict, summary.issueStatusBefore ?? status);
    return [verdict.isApplied ? words : `Not applied: ${words}`, ...axes];
  }
  if (!finalization?.failureCode) return [];
  const { failureCode, attempt, maxAttempts, nextAttemptAt } = finalization;
  const retry = nextAttemptAt
    ? ` Bulldog tries again at ${nextAttemptAt} (${attempt} of ${maxAttempts} tries used).`
    : "";
  return [`None: ${spaced(failureCode)}.${retry}`, ...axes];
}

/** The contract's criteria besides the checks, and what was handed in. */
function criteria({ verdict, workProducts }: IssueView): string[] {
  const others = verdict?.runId
    ? verdict.criteria.filter(({ check, id }) => check === undefined && id !== "objective")
    : [];
  return [
    ...others.map(describeCriterion),
    ...workProducts.slice(-10).map(({ id, title, state }) => `"${clip(title, 200)}" (${id}): ${spaced(state)}`),
  ];
}

function claim({ verdict, finalization, spec }: IssueView): string[] {
  if (!verdict?.runId) return finalization?.claim ? [`The agent reported: "${finalization.claim}"`] : [];
  if (!verdict.claim) return ["The agent gave no report."];
  const { reportedWorkDisposition, summary, verification } = verdict.claim;
  // In a read-only mode the summary is the result.
  const said = spec.mode === "standard" ? clip(summary, 1000) : summary;
  return [
    `The agent reported ${spaced(reportedWorkDisposition)}: "${said}"`,
    ...verification
      .slice(0, 10)
      .map(
        ({ commandOrCheck, status }) =>
          `It says that ${clip(commandOrCheck, 200)} ${status.replace("not_run", "was not run")}.`,
      ),
  ];
}

function evidence({ spec, verdict, oneShotProof }: IssueView, colors: Colors): string[] {
  if (!verdict?.runId && !oneShotProof) return [];
  return spec.checks.flatMap((check) => {
    const receipts = (oneShotProof ?? verdict?.proof)?.receipts.filter(({ command }) => command === check) ?? [];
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

function changes({ summary, verdict, oneShotProof }: IssueView): string[] {
  const proof = oneShotProof ?? verdict?.proof;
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

function spend(issue: IssueView): string {
  const { attempts, usage } = issue.summary;
  const tokens = usage.inputTokens + usage.outputTokens;
  return [
    count(attempts, "attempt"),
    ...(tokens > 0 ? [count(tokens, "token")] : []),
    ...(tokens > 0 || usage.costUsd !== null ? [formatCost(usage.costUsd)] : []),
    ...(sandboxOf(issue) === "off" ? ["no sandbox"] : []),
    ...(sandboxOf(issue) === "isolated" ? ["in an environment marked as isolated"] : []),
  ].join(", ");
}

function nextSteps({ key, spec, status, path, summary, verdict, interactions, waitsFor }: IssueView): string[] {
  const look = summary.branch ? [`bulldog diff ${key}`] : [];
  if (status === "done" && spec.mode === "plan") return [`bulldog notes ${key}`];
  if (status === "done") return summary.branch ? [...look, `bulldog merge ${key}`] : [];
  if (path?.kind === "queued" && path.delay)
    return [...(needsPerson(path.delay) ? [] : [`bulldog wait ${key}`]), path.delay.command.replace(/ISSUE$/, key)];
  if (path?.kind === "running" || path?.kind === "queued") return [`bulldog logs ${key} -f`];
  if (path?.kind === "dependency") return [...waitsFor.map((each) => `bulldog show ${each}`), `bulldog wait ${key}`];
  const asked = path?.kind === "interaction" && interactions.find(({ id }) => id === path.id);
  if (asked && asked.kind !== "approval")
    return pendingRequests(interactions).map((request) => answerCommand(key, request));
  if (path?.kind === "review" || path?.kind === "interaction") {
    const as = path.owner === BOARD ? "" : ` --as ${inert(quote([path.owner]))}`;
    return [...look, `bulldog approve ${key}${as}`, `bulldog reject ${key} "what to change"${as}`];
  }
  if (verdict?.isApplied === false) return [...look, `bulldog reassess ${key}`];
  return [...look, `bulldog retry ${key}${path?.kind === "blocker" ? ' "your answer"' : ""}`];
}

type Label = "Verdict" | "Decision" | "Claim" | "Evidence" | "Criteria" | "Changes" | "Used";

/** The lines under each label, in the order in which they are shown. */
export function verdictSections(issue: IssueView, colors: Colors): Record<Label, string[]> {
  return {
    Verdict: [colors.bold(paintState(issue, colors)), ...reasons(issue).map(inert)],
    Decision: decision(issue),
    Claim: claim(issue).map(inert),
    Evidence: evidence(issue, colors),
    Criteria: criteria(issue).map(inert),
    Changes: changes(issue).map(inert),
    Used: [spend(issue)],
  };
}

export function renderVerdict(issue: IssueView, colors: Colors): string {
  const section = (label: string, lines: string[]): string[] =>
    lines.length > 0
      ? [colors.dim(label.padEnd(LABEL_WIDTH)) + indent(lines.join("\n"), " ".repeat(LABEL_WIDTH)).slice(LABEL_WIDTH)]
      : [];
  return [
    `${colors.bold(issue.key)}  ${inert(issue.title)}`,
    ...Object.entries(verdictSections(issue, colors)).flatMap(([label, lines]) => section(label, lines)),
    ...section("Next", nextSteps(issue)),
  ].join("\n");
}
