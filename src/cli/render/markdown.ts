// A verdict as Markdown, for a pull request or a comment. Whatever an agent may have written goes in a code block.
import picocolors from "picocolors";
import { clip } from "../../protocol/text.ts";
import type { IssueView } from "../../protocol/views.ts";
import { BASES, stateOf } from "../../protocol/wording.ts";
import { inert } from "../output.ts";
import { verdictSections } from "./verdict.ts";

const FENCE = "````";
/** Together they stay under the 65,536 characters of a body on GitHub. */
const ROOM: Record<string, number> = { Claim: 16_000, Evidence: 20_000, Verdict: 8000 };
const DEFAULT_ROOM = 4000;

/**
 * What acts even from inside a code block: a run of backticks that could end it, a closing keyword once the body is
 * a commit message, and a link to an agent, which Paperclip finds in raw text. An invisible joiner breaks each.
 */
const LIVE =
  /```(?=`)|\b(?:clos(?:e[sd]?)|fix(?:e[sd])?|resolve[sd]?)(?=[:\s]+\S{0,200}?(?:#|gh-|\/issues\/)\d)|\](?=\(\w+:\/\/)/gi;

function block(label: string, text: string): string {
  const shown = clip(inert(text).replace(LIVE, "$&\u2060"), ROOM[label] ?? DEFAULT_ROOM);
  return `**${label}**\n\n${FENCE}text\n${shown}\n${FENCE}`;
}

export function renderMarkdown(issue: IssueView): string {
  const { Verdict, Used, ...sections } = verdictSections(issue, picocolors.createColors(false));
  const blocks = Object.entries({ Verdict: issue.basis ? [] : Verdict.slice(1), Task: [issue.spec.task], ...sections });
  return [
    `### Bulldog: ${stateOf(issue)}`,
    ...(issue.basis ? [BASES[issue.basis]] : []),
    ...blocks.filter(([, lines]) => lines.length > 0).map(([label, lines]) => block(label, lines.join("\n"))),
    `Issue \`${issue.key}\`: ${Used}.`,
  ].join("\n\n");
}
