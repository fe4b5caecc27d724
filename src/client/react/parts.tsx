import { Check, ChevronRight, CircleDashed, X } from "lucide-react";
import prettyMs from "pretty-ms";
import { type ComponentProps, type ReactNode, useEffect, useState } from "react";
import stripAnsi from "strip-ansi";
import type { MessageView } from "../../protocol/people.ts";
import type { Receipt } from "../../protocol/proof.ts";
import { withoutControls } from "../../protocol/text.ts";
import { OUTCOMES, ROUNDS } from "../../protocol/wording.ts";

/** Marks each control character and drops nothing, so that no part of a command, a name or a change can hide. */
export const plain = withoutControls;

/** What a program printed, less its terminal colours. */
export const uncoloured = (text: string): string => plain(stripAnsi(text));

/** A message less the line that introduces it to the agent. */
export const wordsOf = ({ text }: MessageView): string => plain(text.replace(/^A person .*:\n/, ""));

/** The time, renewed every `everyMs`. */
export function useNow(everyMs: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return now;
}

export function Button({ isPrimary, ...rest }: ComponentProps<"button"> & { isPrimary?: boolean }): ReactNode {
  return <button type="button" className={isPrimary ? "bd-button bd-primary" : "bd-button"} {...rest} />;
}

export function Problem({ error }: { error: Error | undefined }): ReactNode {
  return (
    error && (
      <p className="bd-problem" role="alert">
        {uncoloured(error.message)}
      </p>
    )
  );
}

export function Mark({ state }: { state: "good" | "bad" | "open" }): ReactNode {
  const Icon = { good: Check, bad: X, open: CircleDashed }[state];
  return <Icon className={`bd-mark bd-${state}`} size={14} />;
}

interface FoldProps {
  title: ReactNode;
  output?: string | null;
  startsOpen?: boolean;
}

/** A line that opens to show some output. The output is drawn only then. */
export function Fold({ title, output, startsOpen = false }: FoldProps): ReactNode {
  const [choice, setChoice] = useState<boolean>();
  const isOpen = choice ?? startsOpen;
  if (!output?.trim()) return <div className="bd-line">{title}</div>;
  return (
    <div className="bd-fold">
      <button type="button" className="bd-line" aria-expanded={isOpen} onClick={() => setChoice(!isOpen)}>
        {title}
        <ChevronRight className="bd-chevron" size={14} />
      </button>
      {isOpen && (
        <pre className="bd-output" tabIndex={0}>
          {plain(output).trimEnd()}
        </pre>
      )}
    </div>
  );
}

/** One run of a check or of set-up. A receipt with no `status` is still running. */
export function CheckOutput({ receipt, label }: { receipt: Partial<Receipt>; label?: ReactNode }): ReactNode {
  const { status, round, exitCode, durationMs, output } = receipt;
  const isFailure = status !== undefined && status !== "passed";
  const title = (
    <>
      <Mark state={status ? (isFailure ? "bad" : "good") : "open"} />
      {label}
      <span>
        {status ? OUTCOMES[status] : "running"} {round && ROUNDS[round]}
      </span>
      <span className="bd-aside">
        {[exitCode && `exit ${exitCode}`, durationMs !== undefined && prettyMs(durationMs)].filter(Boolean).join(" · ")}
      </span>
    </>
  );
  return (
    <Fold
      title={title}
      output={uncoloured(output ?? "")}
      startsOpen={isFailure && round !== "base" && round !== "tests_only"}
    />
  );
}
