// A report as rows of text, as Markdown and as JUnit.
import { html } from "hono/html";
import prettyMs from "pretty-ms";
import { withoutControls } from "../protocol/text.ts";
import { formatCost } from "../protocol/units.ts";
import type { Measure, Report } from "./scores.ts";
import { hasPassed, type Trial } from "./trial.ts";

const percent = (share: number): string => `${Math.round(100 * share)}%`;

export const MEASURES: Record<Measure, [heading: string, show: (value: number) => string]> = {
  verified: ["Verified", percent],
  unbroken: ["Unbroken", percent],
  falseClaims: ["False claims", percent],
  attempts: ["Attempts", (value) => value.toFixed(1)],
  tokens: ["Tokens", (value) => Math.round(value).toLocaleString("en-US")],
  costUsd: ["Cost", formatCost],
  timeMs: ["Time", (value) => prettyMs(Math.round(value))],
};

export const LEGEND =
  "Brackets hold 95% intervals. Attempts, tokens, cost and time are means per trial. n marks a figure from fewer trials.";

export const titleOf = ({ task, agent, repeat }: Trial): string => `${task} / ${agent} #${repeat}`;

/** The headings, then a row for each agent. */
export function scoreRows({ agents }: Report): string[][] {
  const rows = agents.map((score) => [
    score.agent,
    `${score.passed}/${score.trials}`,
    ...Object.entries(MEASURES).map(([field, [, show]]) => {
      const { value, interval, n } = score[field as Measure];
      if (value === null) return field === "falseClaims" ? "no claim" : "unknown";
      return [show(value), interval && `[${interval.map(show).join("–")}]`, n < score.trials && `n=${n}`]
        .filter(Boolean)
        .join(" ");
    }),
  ]);
  return [["Agent", "Passed", ...Object.values(MEASURES).map(([heading]) => heading)], ...rows];
}

/** Nothing inside a code span is a link, a mention or markup. */
const span = (text: string): string => `\`${withoutControls(text).replace(/\s+/g, " ").replaceAll("`", "'")}\``;

export function toMarkdown(report: Report): string {
  const [headings = [], ...rows] = scoreRows(report);
  const table = [
    headings,
    headings.map(() => "---"),
    ...rows.map(([agent = "", ...rest]) => [
      span(agent).replaceAll("|", "¦"),
      ...rest.map((cell) => cell.replaceAll("$", "\\$")),
    ]),
  ];
  const failures = report.trials.filter((trial) => !hasPassed(trial));
  const blocks = [
    `# ${span(report.suite)}${report.isFinished ? "" : " (unfinished)"}`,
    table.map((row) => `| ${row.join(" | ")} |`).join("\n"),
    LEGEND,
    failures.map((trial) => `- ${span(titleOf(trial))} ${trial.outcome}: ${span(trial.reason)}`).join("\n"),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

export function toJunit({ suite, agents, trials }: Report): string {
  const suites = agents.map(({ agent, passed, trials: total }) => {
    const own = trials.filter((trial) => trial.agent === agent);
    const cases = own.map((trial) => {
      const { task, repeat, timeMs, outcome, reason } = trial;
      const result = hasPassed(trial)
        ? html`<system-out>${outcome}</system-out>`
        : html`<failure type="${outcome}" message="${reason}"/>`;
      return html`<testcase classname="${agent}" name="${task} #${repeat}" time="${(timeMs ?? 0) / 1000}">${result}</testcase>\n`;
    });
    return html`<testsuite name="${agent}" tests="${total}" failures="${total - passed}" errors="0">\n${cases}</testsuite>\n`;
  });
  const xml = html`<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="${suite}">\n${suites}</testsuites>\n`;
  return withoutControls(String(xml)).replace(/[\ufffe\uffff]/g, "\ufffd");
}
