import { Brain, FileDiff, Flag, Gavel, MessageCircleQuestion, ScrollText } from "lucide-react";
import prettyMs from "pretty-ms";
import { memo, type ReactNode } from "react";
import type { MessageView } from "../../protocol/people.ts";
import { PHASES } from "../../protocol/progress.ts";
import type { ToolExecution } from "../../protocol/prp/activity.ts";
import { clip, headline } from "../../protocol/text.ts";
import type { RunView } from "../../protocol/views.ts";
import { describeDecision } from "../../protocol/wording.ts";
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
    <div className="bd-line bd-phase">
      <span className={isOpen ? "bd-dot bd-pulse" : "bd-dot"} />
      <span>{PHASES[phase] ?? phase.replaceAll("_", " ")}</span>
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
          <span className="bd-aside">{status.replace("_", " ")}</span>
        </li>
      ))}
    </ol>
  );
}

function Line({ icon: Icon, aside, children }: { icon: typeof Flag; aside?: string; children: ReactNode }): ReactNode {
  return (
    <>
      <Icon size={14} />
      <span className="bd-wraps">{children}</span>
      <span className="bd-aside">{aside}</span>
    </>
  );
}

function Statement({ row }: { row: Row & { kind: "claim" | "decision" | "request" } }): ReactNode {
  if (row.kind === "request")
    return (
      <Fold
        title={
          <Line icon={MessageCircleQuestion} aside={row.status}>
            {plain(row.text)}
          </Line>
        }
      />
    );
  if (row.kind === "decision") {
    return (
      <div className="bd-line bd-decision">
        <Line icon={Gavel}>{describeDecision(row, row.fromStatus)}</Line>
      </div>
    );
  }
  return (
    <>
      <Fold title={<Line icon={Flag}>The agent reported {row.disposition.replace("_", " ")}</Line>} />
      <blockquote className="bd-quote">{plain(clip(row.text, 1000))}</blockquote>
    </>
  );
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
      return <Fold title={<Line icon={Brain}>{plain(headline(row.text, 100))}</Line>} output={row.text} />;
    case "prompt":
      return <Fold title={<Line icon={ScrollText}>What the agent was told</Line>} output={row.text} />;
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
    default:
      return <Statement row={row} />;
  }
});
