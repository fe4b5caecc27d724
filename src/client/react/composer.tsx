import { type KeyboardEvent, type ReactNode, useState } from "react";
import type { MessageView } from "../../protocol/people.ts";
import { headline } from "../../protocol/text.ts";
import type { IssueView } from "../../protocol/views.ts";
import type { BulldogClient } from "../client.ts";
import { useAction } from "./context.tsx";
import { Button, Problem, wordsOf } from "./parts.tsx";

/** Text that outlasts a reload and a lost server. */
export function useDraft(name: string): [string, (text: string) => void] {
  const key = `bulldog.draft.${name}`;
  const [, redraw] = useState("");
  const save = (text: string): void => {
    if (text) sessionStorage.setItem(key, text);
    else sessionStorage.removeItem(key);
    redraw(`${key} ${text}`);
  };
  return [sessionStorage.getItem(key) ?? "", save];
}

function hintFor({ path, summary }: IssueView): string {
  if (summary.runStatus === "running") return "Steer the agent…";
  return path?.kind === "queued" ? "Add to what the agent is told…" : "Follow up…";
}

export interface ComposerProps {
  issue: IssueView;
  /** Those that the agent has not yet been given are listed. */
  messages?: MessageView[];
}

type Work = (client: BulldogClient) => Promise<unknown>;

interface TurnControlsProps {
  issue: IssueView;
  text: string;
  run(work: Work): void;
  /** As `run`, and it clears the draft once the work is done. */
  submit(work: Work): void;
}

function TurnControls({ issue: { id, path }, text, run, submit }: TurnControlsProps): ReactNode {
  return (
    <>
      <Button
        title="Stop this run and keep its work"
        onClick={() => run((client) => client.act(id, "cancel", { scope: "run" }))}
      >
        {path?.kind === "running" && path.cancelling ? "Stopping…" : "Stop"}
      </Button>
      <Button
        title="End the turn now, and start the next with your message"
        onClick={() => submit((client) => client.interrupt(id, { text: text || undefined }))}
      >
        Interrupt
      </Button>
      <Button
        title="Hold your message until the turn ends"
        disabled={!text}
        onClick={() => submit((client) => client.say(id, { text, queue: true }))}
      >
        Queue
      </Button>
    </>
  );
}

/** Sends a person's words to the agent, whatever state the issue is in. Enter sends; Shift+Enter breaks the line. */
export function Composer({ issue, messages = [] }: ComposerProps): ReactNode {
  const { id, path } = issue;
  const [draft, setDraft] = useDraft(id);
  const action = useAction();
  const text = draft.trim();
  const isRunning = issue.summary.runStatus === "running";
  const submit = (work: Work): Promise<void> =>
    action.run(async (client) => {
      await work(client);
      setDraft("");
    });
  const send = (): unknown => text && submit((client) => (path ? client.say(id, { text }) : client.relaunch(id, text)));
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    send();
  };
  const queued = messages.filter(({ delivery }) => delivery === "queued");
  return (
    <div className="bd-composer">
      <textarea
        aria-label="Message to the agent"
        placeholder={hintFor(issue)}
        value={draft}
        readOnly={action.isBusy}
        onChange={(event) => setDraft(event.target.value)}
        onKeyDown={onKeyDown}
      />
      <Problem error={action.error} />
      <div className="bd-actions">
        <p className="bd-note" role="status">
          {queued.map((message) => `Queued: ${headline(wordsOf(message))}`).join("\n")}
        </p>
        {isRunning && <TurnControls issue={issue} text={text} run={action.run} submit={submit} />}
        <Button isPrimary disabled={!text} onClick={send}>
          Send
        </Button>
      </div>
    </div>
  );
}
