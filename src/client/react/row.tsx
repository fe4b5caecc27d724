import { Brain, FileDiff, Flag, Gavel, MessageCircleQuestion, ScrollText } from "lucide-react";
import prettyMs from "pretty-ms";
import { memo, type ReactNode } from "react";
import type { MessageView } from "../../protocol/people.ts";
import type { ToolExecution } from "../../protocol/prp/activity.ts";
import { clip, headline } from "../../protocol/text.ts";
import type { RunView } from "../../protocol/views.ts";
import { describeDecision, PHASES, spaced } from "../../protocol/wording.ts";
import type { ChangedFile, Row } from "../rows.ts";
import { Markdown } from "./markdown.tsx";
import { CheckOutput, Fold, Mark, plain, uncoloured, useNow, wordsOf } from "./parts.tsx";

const MAX_LISTED_FILES = 20;
export const MAX_MESSAGE_SHOWN = 20_000;

const WAKES: Partial<Record<RunView["wake"], string>> = {
  repair: "to repair the work",
  retry: "after a failed run",
  restart: "after Bulldog restarted",
  held: "after waiting for its account",
  answer: "with what you said",
  dependency: "after the issues that it waited for",
  yield: "to carry on",
  resume: "at your word",
};

function Running({ since }: { since: string }): ReactNode {
  return `${prettyMs(Math.max(1000, useNow(1000) - Date.parse(since)), { secondsDecimalDigits: 0 })} so far`;
}

function Phase({ row, isLive }: { row: Row & { kind: "phase" }; isLive: boolean }): ReactNode {
  const { phase, at, endedAt } = row;
  const isOpen = !endedAt && isLive;
  return (
    <div className="bd-line">
      <span className={isOpen ? "bd-dot bd-pulse" : "bd-dot"} />
      <span>{PHASES[phase] ?? spaced(phase)}</span>
      <span className="bd-aside">
        {endedAt ? prettyMs(Math.max(0, Date.parse(endedAt) - Date.parse(at))) : isOpen && <Running since={at} />}
      </span>
    </div>
  );
}

function Tool({ tool }: { tool: ToolExecution }): ReactNode {
  const { operation, name, target, status, exitCode, output } = tool;
  const words =
    operation === "execute" ? `$ ${name}` : [name, !name?.includes(target ?? "") && target].filter(Boolean).join(" ");
  const title = (
    <>
      <Mark state={status === "running" ? "open" : status === "completed" ? "good" : "bad"} />
      <code>{plain(headline(words, 200))}</code>
      <span className="bd-aside">{exitCode ? `exit ${exitCode}` : status !== "completed" && status}</span>
    </>
  );
  const whole = [words.trim() !== headline(words, 200).trim() && words, uncoloured(output ?? "")]
    .filter(Boolean)
    .join("\n\n");
  return <Fold title={title} output={whole} startsOpen={status === "failed"} />;
}

function Files({ files }: { files: ChangedFile[] }): ReactNode {
  return (
    <ul className="bd-box" aria-label="Changed files">
      {files.slice(0, MAX_LISTED_FILES).map(({ path, additions, deletions }) => (
        <li key={path} className="bd-line">
          <FileDiff size={14} />
          <code>{plain(path)}</code>
          <span className="bd-aside">{additions !== null && `+${additions} −${deletions ?? 0}`}</span>
        </li>
      ))}
      {files.length > MAX_LISTED_FILES && <li className="bd-line">and {files.length - MAX_LISTED_FILES} more</li>}
    </ul>
  );
}

function Steps({ steps }: Row & { kind: "plan" }): ReactNode {
  return (
    <ol className="bd-box" aria-label="Plan">
      {steps.map(({ stepId, body, status }) => (
        <li key={stepId} className="bd-line">
          <Mark state={status === "completed" ? "good" : status === "blocked" ? "bad" : "open"} />
          <span className="bd-wraps">{plain(body)}</span>
          <span className="bd-aside">{spaced(status)}</span>
        </li>
      ))}
    </ol>
  );
}

interface LineProps {
  icon: typeof Flag;
  text: string;
  aside?: string;
  output?: string;
}

function Line({ icon: Icon, text, aside, output }: LineProps): ReactNode {
  const title = (
    <>
      <Icon size={14} />
      <span className="bd-wraps">{plain(text)}</span>
      <span className="bd-aside">{aside}</span>
    </>
  );
  return <Fold title={title} output={output} />;
}

interface RowProps {
  row: Row;
  run?: RunView;
  messages?: MessageView[];
}

export const RowView = memo(function RowView({ row, run, messages }: RowProps): ReactNode {
  switch (row.kind) {
    case "run":
      return (
        <div className="bd-run">
          <strong>Run {run?.number}</strong> {run && WAKES[run.wake]}
        </div>
      );
    case "phase":
      return <Phase row={row} isLive={run?.status === "running"} />;
    case "text":
      return <Markdown text={row.text} />;
    case "person":
      return messages
        ?.filter(({ id }) => row.messageIds.includes(id))
        .map((message) => (
          <div key={message.id} className="bd-person">
            {clip(wordsOf(message), MAX_MESSAGE_SHOWN)}
          </div>
        ));
    case "reasoning":
      return <Line icon={Brain} text={headline(row.text, 100)} output={row.text} />;
    case "prompt":
      return <Line icon={ScrollText} text="What the agent was told" output={row.text} />;
    case "tool":
      return <Tool tool={row.tool} />;
    case "plan":
      return <Steps {...row} />;
    case "files":
      return <Files files={row.files} />;
    case "check":
    case "setup":
      return <CheckOutput receipt={row.receipt} label={<code>{plain(row.receipt.command ?? "")}</code>} />;
    case "note":
    case "failure":
      return <p className={row.kind === "note" ? "bd-note" : "bd-problem"}>{uncoloured(row.text)}</p>;
    case "request":
      return <Line icon={MessageCircleQuestion} text={row.text} aside={row.status} />;
    case "decision":
      return <Line icon={Gavel} text={describeDecision(row, row.fromStatus)} />;
    case "claim":
      return (
        <>
          <Line icon={Flag} text={`The agent reported ${spaced(row.disposition)}`} />
          <blockquote className="bd-quote">{plain(clip(row.text, 1000))}</blockquote>
        </>
      );
  }
});
