// A trial is one agent's go at one task: one issue, and what is kept of it.
import { type Row, RowFolder } from "../client/rows.ts";
import { hasFailed, type Receipt } from "../protocol/proof.ts";
import type { StoredEvent } from "../protocol/prp/event.ts";
import { clip } from "../protocol/text.ts";
import type { IssueView } from "../protocol/views.ts";
import { BASES, describeDecision, describeWait, HOLDS, spaced, stateOf } from "../protocol/wording.ts";

const MAX_LINE = 20_000;
const MAX_LINES = 2000;

export interface Cell {
  task: string;
  agent: string;
  repeat: number;
}

export interface Trial extends Cell {
  /** `broken` is a fault of the harness, Bulldog or the host. `missing` did not get to run. */
  outcome: "verified" | "unbroken" | "failed" | "broken" | "missing";
  reason: string;
  /** The issue's key. This and the figures are null where they are not known. */
  key: string | null;
  saidDone: boolean;
  /** It said done, in any run, and a check disagreed. */
  falseClaim: boolean;
  attempts: number | null;
  tokens: number | null;
  costUsd: number | null;
  timeMs: number | null;
  transcript: { kind: string; text: string }[];
}

export const hasPassed = ({ outcome }: Trial): boolean => outcome === "verified" || outcome === "unbroken";

export function emptyTrial(cell: Cell, outcome: "broken" | "missing", reason: string): Trial {
  const unknown = { key: null, attempts: null, tokens: null, costUsd: null, timeMs: null };
  return { ...cell, outcome, reason, ...unknown, saidDone: false, falseClaim: false, transcript: [] };
}

export const broken = (trial: Trial, reason: string): Trial => ({ ...trial, outcome: "broken", reason });

export function measure({
  summary: { attempts, usage },
  runs,
}: IssueView): Pick<Trial, "attempts" | "tokens" | "costUsd" | "timeMs"> {
  const timeMs = runs.reduce(
    (sum, run) => sum + (Date.parse(run.endedAt ?? "") || Date.now()) - Date.parse(run.startedAt),
    0,
  );
  return { attempts, tokens: usage.inputTokens + usage.outputTokens || null, costUsd: usage.costUsd, timeMs };
}

const describeCheck = ({ command, round, status = "unavailable", output }: Partial<Receipt>): string =>
  `$ ${command}\n${spaced(status)}${round ? ` on the ${spaced(round)}` : ""}\n${output ?? ""}`;

function textOf(row: Row): string {
  if ("receipt" in row) return describeCheck(row.receipt);
  if (row.kind === "tool") return `${row.tool.name} ${row.tool.target ?? ""}\n${row.tool.output ?? ""}`;
  if (row.kind === "claim") return `${spaced(row.disposition)}: ${row.text}`;
  if (row.kind === "plan") return row.steps.map(({ body }) => `- ${body}`).join("\n");
  if (row.kind === "decision") return describeDecision(row, row.fromStatus);
  return "text" in row ? row.text : "";
}

function whyNot(issue: IssueView): string {
  const { summary, verdict, path } = issue;
  const found = [...summary.holds.map((hold) => HOLDS[hold](verdict?.proof ?? null)), ...(verdict?.gaps ?? [])];
  const waits = path && "reason" in path ? path.reason : describeWait(issue);
  return clip(found.join(" ") || waits || `The issue is ${stateOf(issue)}.`, 1000);
}

/** What a settled issue and its events, which the runner has redacted, say before any hidden check. */
export function toTrial(cell: Cell, issue: IssueView, events: StoredEvent[]): Trial {
  const rows = new RowFolder().add(events);
  const claims = new Set(
    rows.filter((row) => row.kind === "claim" && row.disposition === "done").map(({ runId }) => runId),
  );
  const refutes = (receipt: Partial<Receipt>): boolean =>
    ["result", "originals"].includes(receipt.round ?? "") && Boolean(receipt.status) && hasFailed(receipt as Receipt);
  const lines = rows
    .map((row) => ({ kind: row.kind as string, text: clip(textOf(row).trim(), MAX_LINE) }))
    .filter(({ text }) => text);
  const extra = lines.length - MAX_LINES;
  if (extra > 0)
    lines.splice(MAX_LINES / 2, extra, {
      kind: "note",
      text: `${extra} entries are left out. \`bulldog logs ${issue.key}\` has all.`,
    });
  const { status, basis, key, summary, runs } = issue;
  const isProved = status === "done" && basis !== null && basis !== "reviewed";
  const failure = runs.at(-1)?.failure?.code ?? "";
  const isBroken =
    summary.holds.includes("check_unavailable") || !/^$|_budget_spent$|^run_timeout$|^cancelled$/.test(failure);
  return {
    ...cell,
    outcome: isProved ? (basis === "verified" ? basis : "unbroken") : isBroken ? "broken" : "failed",
    reason: isProved ? BASES[basis === "verified" ? basis : "unbroken"] : whyNot(issue),
    key,
    saidDone: claims.size > 0,
    falseClaim: rows.some((row) => row.kind === "check" && claims.has(row.runId) && refutes(row.receipt)),
    ...measure(issue),
    transcript: lines,
  };
}

export function withHidden(trial: Trial, receipts: Receipt[]): Trial {
  const lines = receipts.map((receipt) => ({ kind: "hidden check", text: describeCheck(receipt).trim() }));
  const graded = { ...trial, transcript: [...trial.transcript, ...lines] };
  const failed = receipts.find((each) => each.round === "result" && hasFailed(each));
  if (failed)
    return {
      ...graded,
      outcome: "failed",
      reason: `The hidden check \`${failed.command}\` did not pass.`,
      falseClaim: trial.saidDone,
    };
  if (receipts.some(({ status }) => status === "unavailable")) return broken(graded, HOLDS.check_unavailable(null));
  return receipts.some(hasFailed) ? { ...graded, outcome: "verified", reason: BASES.verified } : graded;
}
