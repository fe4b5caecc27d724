// A report as one page with no script. A link in the matrix shows its trial through `:target`.
import { html, raw } from "hono/html";
import { withoutControls } from "../protocol/text.ts";
import { LEGEND, MEASURES, scoreRows, titleOf } from "./report.ts";
import type { Report } from "./scores.ts";
import type { Trial } from "./trial.ts";

const STYLE = `:root{color-scheme:light dark;--line:light-dark(#ddd,#3a3a3a);--dim:light-dark(#5c5c5c,#aaa)}
body{background:Canvas;font:14px/1.5 system-ui,sans-serif;max-width:76rem;margin:2rem auto;padding:0 1rem;overflow-wrap:anywhere}
div{overflow-x:auto}table{border-collapse:collapse;width:100%;overflow-wrap:normal}p,dt,small{color:var(--dim)}
th,td{text-align:left;vertical-align:top;padding:.45rem .9rem .45rem 0;border-bottom:1px solid var(--line)}small{display:block}
.mark{display:inline-block;margin:2px;padding:1px 9px;border-radius:4px;color:#fff;background:#b3261e;text-decoration:none}
.verified{background:#1a7336}.unbroken{background:#1d62a8}.broken{background:#8a4b00}.missing{background:#666}
section{display:none;margin-top:2rem;border-top:2px solid var(--line)}section:target{display:block}
dl{display:grid;grid-template-columns:6.5rem minmax(0,1fr);gap:.7rem}dd{margin:0;font:13px/1.5 ui-monospace,monospace;white-space:pre-wrap}`;

function section(trial: Trial, at: number): unknown {
  const facts = (["attempts", "tokens", "costUsd", "timeMs"] as const).map((field) => {
    const [heading, show] = MEASURES[field];
    return `${heading}: ${trial[field] === null ? "unknown" : show(trial[field])}`;
  });
  return html`<section id="t${at}"><h2>${titleOf(trial)} <span class="mark ${trial.outcome}">${trial.outcome}</span></h2>
<p>${trial.reason}<br>${facts.join(" · ")}${trial.key && ` · Issue ${trial.key}`} · <a href="#matrix">Back to the matrix</a></p>
<dl>${trial.transcript.map(({ kind, text }) => html`<dt>${kind}</dt><dd>${text}</dd>`)}</dl></section>\n`;
}

export function toHtml(report: Report): string {
  const { suite, agents, trials, isFinished } = report;
  const [headings = [], ...scores] = scoreRows(report);
  const marks = new Map(
    trials.map(({ task }) => [task, new Map(agents.map(({ agent }): [string, unknown[]] => [agent, []]))]),
  );
  for (const [at, { task, agent, outcome, falseClaim }] of trials.entries())
    marks
      .get(task)
      ?.get(agent)
      ?.push(html`<a class="mark ${outcome}" href="#t${at}">${outcome}${falseClaim && " *"}</a>`);
  const table = (names: string[], rows: unknown[][]): unknown =>
    html`<div tabindex="0"><table><tr>${names.map((name) => html`<th>${name}</th>`)}</tr>
${rows.map(([name, ...cells]) => html`<tr><th>${name}</th>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>\n`)}</table></div>`;
  const stacked = (cell: string): unknown =>
    html`${cell.split(/ (?=\[|n=)/).map((part, at) => (at ? html`<small>${part}</small>` : part))}`;
  const page = html`<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${suite}</title><style>${raw(STYLE)}</style><main><h1>${suite}${!isFinished && " (unfinished)"}</h1>
${table(
  headings,
  scores.map((row) => row.map(stacked)),
)}<p>${LEGEND}</p><h2 id="matrix">Trials</h2>
${table(
  ["Task", ...agents.map(({ agent }) => agent)],
  [...marks].map(([task, cells]) => [task, ...cells.values()]),
)}
<p>Choose a trial to read its transcript. * The agent said done, and a check disagreed.</p>
${trials.map(section)}</main></html>\n`;
  return withoutControls(String(page));
}
