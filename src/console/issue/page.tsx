import * as Tabs from "@radix-ui/react-tabs";
import { lazy, type ReactNode, Suspense, useEffect, useState } from "react";
import { useLocation } from "wouter";
import { useHistoryState } from "wouter/use-browser-location";
import type { IssueView, StoredEvent } from "../../client/index.ts";
import {
  Composer,
  Problem,
  plain,
  RequestCard,
  type Row,
  type Thread,
  Transcript,
  useAction,
  useClient,
  useThread,
} from "../../client/react/index.ts";
import { count } from "../../protocol/text.ts";
import { ForOperator, LockedForViewer } from "../caller.tsx";
import { Inspector } from "../inspector.tsx";
import { focusOn, useKeys } from "../keys.ts";
import { Button, Dialog, Empty, Header, Json, Status } from "../ui.tsx";
import { NextStep, proofOf } from "./next-step.tsx";
import { Notes } from "./notes.tsx";
import { Summary, Verdict } from "./verdict.tsx";

const Review = lazy(() => import("./review.tsx"));

const TABS = ["thread", "verdict", "review", "inspector"];
const MAX_ROW_EVENTS = 200;

function ThreadTab({ thread, issue }: { thread: Thread; issue: IssueView }): ReactNode {
  const [inspected, inspect] = useState<Row>();
  const notes = useHistoryState<{ notes?: string[] } | null>()?.notes ?? [];
  return (
    <div className="thread">
      <div className="screen">
        {notes.length > 0 && <p className="launch-notes">{notes.join("\n")}</p>}
        <Transcript thread={thread} onInspect={inspect} />
        <div className="dock">
          {thread.requests?.map((request) => (
            <LockedForViewer key={request.id}>
              <RequestCard request={request} interaction={issue.interactions.find(({ id }) => id === request.id)} />
            </LockedForViewer>
          ))}
          <NextStep issue={issue} />
          <ForOperator>
            <Composer issue={issue} messages={thread.notes?.messages} />
          </ForOperator>
        </div>
      </div>
      <aside aria-label="Summary">
        <Summary issue={issue} />
      </aside>
      {inspected && (
        <Dialog title={`${count(inspected.events.length, "event")} behind this row`} onClose={() => inspect(undefined)}>
          {inspected.events.length > MAX_ROW_EVENTS && (
            <p className="bd-note">These are the last {MAX_ROW_EVENTS}. The inspector has them all.</p>
          )}
          <Json label="Events" value={inspected.events.slice(-MAX_ROW_EVENTS)} />
        </Dialog>
      )}
    </div>
  );
}

function InspectorTab({ issue: { runs } }: { issue: IssueView }): ReactNode {
  const client = useClient();
  const [chosen, choose] = useState<string>();
  const [loaded, setLoaded] = useState<{ events: StoredEvent[]; error?: Error }>({ events: [] });
  const run = runs.find(({ id }) => id === chosen) ?? runs.at(-1);
  useEffect(() => {
    let isCurrent = true;
    const load = async (id: string): Promise<void> => {
      let events: StoredEvent[] = [];
      for await (const page of client.runEvents(id)) {
        if (!isCurrent) return;
        events = events.concat(page);
        setLoaded({ events });
      }
    };
    if (run) load(run.id).catch((error) => isCurrent && setLoaded({ events: [], error }));
    return () => {
      isCurrent = false;
    };
  }, [client, run?.id, run?.status]);
  if (!run) return <Empty title="No run has started yet" />;
  return (
    <Inspector key={run.id} events={loaded.events}>
      <select className="bd-input" aria-label="Run" value={run.id} onChange={({ target }) => choose(target.value)}>
        {runs.map(({ id, number, status }) => (
          <option key={id} value={id}>
            Run {number}, {status}
          </option>
        ))}
      </select>
      <Problem error={loaded.error} />
    </Inspector>
  );
}

export function IssuePage({ name, tab = "thread" }: { name: string; tab?: string }): ReactNode {
  const thread = useThread(name);
  const { issue, error } = thread;
  const [, go] = useLocation();
  const action = useAction();
  const show = (next: string): void => go(`/issues/${name}${next === "thread" ? "" : `/${next}`}`);
  useKeys({
    ...Object.fromEntries(TABS.map((each, at) => [at + 1, () => show(each)])),
    r: () => focusOn("main textarea:not([name])"),
  });
  if (error) return <Empty title={plain(error.message)} />;
  if (!issue) return null;
  const changed = proofOf(issue)?.changeCount;
  return (
    <Tabs.Root className="screen" value={TABS.includes(tab) ? tab : "thread"} onValueChange={show}>
      <Header title={plain(issue.title)} lead={<code>{issue.key}</code>}>
        <Status status={issue.status} />
        {issue.path && (
          <ForOperator>
            <Button onClick={() => action.run((client) => client.act(issue.id, "cancel"))}>Cancel issue</Button>
          </ForOperator>
        )}
      </Header>
      <Problem error={action.error} />
      <Tabs.List className="tabs" aria-label="Views of the issue">
        {TABS.map((each) => (
          <Tabs.Trigger key={each} value={each}>
            {each} {each === "review" && Boolean(changed) && <b>{changed}</b>}
          </Tabs.Trigger>
        ))}
      </Tabs.List>
      <Tabs.Content value="thread" className="screen" tabIndex={-1}>
        <ThreadTab thread={thread} issue={issue} />
      </Tabs.Content>
      <Tabs.Content value="verdict" className="page">
        <Verdict issue={issue} />
        {thread.notes && <Notes issueId={issue.id} {...thread.notes} />}
      </Tabs.Content>
      <Tabs.Content value="review" className="screen" tabIndex={-1}>
        <Suspense>
          <Review issue={issue} />
        </Suspense>
      </Tabs.Content>
      <Tabs.Content value="inspector" className="screen" tabIndex={-1}>
        <InspectorTab issue={issue} />
      </Tabs.Content>
    </Tabs.Root>
  );
}
