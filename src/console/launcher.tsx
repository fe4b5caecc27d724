import type { ComponentProps, ReactNode, SubmitEvent } from "react";
import { useLocation } from "wouter";
import type { LaunchRequest } from "../client/index.ts";
import { Problem, useAction, useDraft, useQuery } from "../client/react/index.ts";
import { InTerminal, useCaller } from "./caller.tsx";
import { Button, Dialog } from "./ui.tsx";

type Fields = Record<string, string>;

/** What a person is likely to want again. What loosens a run is not among it. */
const REMEMBERED = ["agent", "command", "model"];
const KEY = "bulldog.launcher";

function Input({ label, ...rest }: ComponentProps<"input"> & { label: string }): ReactNode {
  return (
    <label>
      {label}
      <input className="bd-input" spellCheck={false} {...rest} />
    </label>
  );
}

function Choice({ label, values, ...rest }: ComponentProps<"select"> & { label: string; values: string[] }): ReactNode {
  return (
    <label>
      {label}
      <select className="bd-input" {...rest}>
        <option value="">default</option>
        {values.map((value) => (
          <option key={value}>{value}</option>
        ))}
      </select>
    </label>
  );
}

function More({ last }: { last: Fields }): ReactNode {
  return (
    <details open={Boolean(last.command)}>
      <summary>Limits and more</summary>
      <div className="columns">
        <Input label="Attempts" name="attempts" placeholder="3" />
        <Input label="Time for a run" name="timeout" placeholder="1h" />
        <Input label="Tokens" name="maxTokens" placeholder="5M" />
        <Input label="Cost in USD" name="maxCost" placeholder="no limit" />
      </div>
      <div className="columns">
        <Choice label="Mode" name="mode" values={["plan", "ask"]} />
        <Choice label="Permissions" name="permissions" values={["approve-paperclip", "approve-reads", "deny-all"]} />
        <Choice label="Sandbox" name="sandbox" values={["off"]} />
      </div>
      <Input
        label="Command"
        name="command"
        defaultValue={last.command}
        placeholder="The harness's own, unless you give one"
      />
    </details>
  );
}

function Work({ cwd }: { cwd: string }): ReactNode {
  return (
    <>
      <Input label="Repository" name="repository" defaultValue={cwd} required />
      <label>
        Checks, one a line
        <textarea
          className="bd-input"
          name="checks"
          rows={2}
          spellCheck={false}
          placeholder="Those in bulldog.json, unless you give some"
        />
      </label>
      <label className="tick">
        <input type="checkbox" name="review" /> Wait for my review even when the checks pass
      </label>
    </>
  );
}

function toRequest(form: HTMLFormElement, task: string): LaunchRequest {
  const { checks, review, ...fields } = Object.fromEntries(new FormData(form)) as Fields;
  return { ...fields, task, checks: checks?.split("\n"), review: Boolean(review) };
}

interface LauncherProps {
  kind: "issue" | "chat";
  onClose(): void;
}

function Form({ kind, onClose }: LauncherProps): ReactNode {
  const [, go] = useLocation();
  const [task, setTask] = useDraft(`new-${kind}`);
  const action = useAction();
  const { cwd, harnesses } = useCaller();
  const { data: saved, error } = useQuery((client) => client.listAgents());
  const last: Fields = JSON.parse(localStorage.getItem(KEY) ?? "{}");
  const agents = saved && [...new Set([...saved.map(({ name }) => name), ...harnesses, "acp"])];
  const onSubmit = (event: SubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    if (!agents) return;
    const request = toRequest(event.currentTarget, task);
    action.run(async (client) => {
      const { key, notes } = await client.launch(request);
      localStorage.setItem(KEY, JSON.stringify(request, REMEMBERED));
      setTask("");
      onClose();
      go(`/issues/${key}`, { state: { notes } });
    });
  };
  return (
    <form className="form" onSubmit={onSubmit}>
      <label>
        {kind === "chat" ? "Prompt" : "Task"}
        <textarea
          className="bd-input"
          rows={4}
          required
          value={task}
          onChange={({ target }) => setTask(target.value)}
        />
      </label>
      {agents && (
        <>
          {kind === "issue" && <Work cwd={cwd} />}
          <div className="columns">
            <Choice label="Agent" name="agent" values={agents} defaultValue={last.agent} />
            <Input label="Model" name="model" defaultValue={last.model} placeholder="The agent's own" />
          </div>
          <More last={last} />
        </>
      )}
      <footer>
        <Problem error={action.error ?? error} />
        <kbd>Ctrl+Enter</kbd>
        <Button isPrimary type="submit" disabled={!agents}>
          {action.isBusy ? "Starting…" : `Start the ${kind}`}
        </Button>
      </footer>
    </form>
  );
}

/** The form for a new issue, and the shorter one for a chat. */
export function Launcher(props: LauncherProps): ReactNode {
  return (
    <Dialog title={`New ${props.kind}`} onClose={props.onClose}>
      {useCaller().errands ? <Form {...props} /> : <InTerminal command="run" />}
    </Dialog>
  );
}
