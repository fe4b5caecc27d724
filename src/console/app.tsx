import {
  ChartColumn,
  FlaskConical,
  History,
  Inbox as InboxIcon,
  Keyboard,
  LogOut,
  MessageSquare,
  SquarePen,
  SunMoon,
} from "lucide-react";
import { type ComponentProps, lazy, type ReactNode, Suspense, useEffect, useState } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import type { BulldogError } from "../client/index.ts";
import { Problem, useAction, useClient, useIssues, useQuery } from "../client/react/index.ts";
import type { Issues } from "../client/react/live.ts";
import { Boundary } from "./boundary.tsx";
import { Caller, ForOperator, useCaller, useIsViewer } from "./caller.tsx";
import { groupOf, Inbox } from "./inbox.tsx";
import { IssuePage } from "./issue/page.tsx";
import { SHORTCUTS, useKeys } from "./keys.ts";
import { Launcher } from "./launcher.tsx";
import { signOut } from "./session.ts";
import { toggleTheme } from "./theme.ts";
import { Button, Dialog, Empty, Facts } from "./ui.tsx";

const Operations = lazy(() => import("./operations/page.tsx"));
const Scenarios = lazy(() => import("./scenarios.tsx"));
const Replay = lazy(() => import("./replay.tsx"));

const KEEP_AWAKE_MS = 60_000;

type Overlay = "issue" | "chat" | "keys";

export function SignedOut(): ReactNode {
  return (
    <main>
      <Empty title="Open the console from your terminal">
        <p>
          Run <code>bulldog open</code>. Its link works once, and lets this browser in for a day.
        </p>
      </Empty>
    </main>
  );
}

interface EntryProps {
  icon: typeof InboxIcon;
  label: string;
  aside?: ReactNode;
  to: string | (() => void);
}

function Entry({ icon: Icon, label, aside, to }: EntryProps): ReactNode {
  const [path] = useLocation();
  const content = (
    <>
      <Icon size={15} /> <span>{label}</span> {aside}
    </>
  );
  return typeof to === "string" ? (
    <Link href={to} className="entry" aria-current={path === to ? "page" : undefined}>
      {content}
    </Link>
  ) : (
    <Button className="entry" onClick={to}>
      {content}
    </Button>
  );
}

function Sidebar({ waiting, show }: { waiting: number; show(overlay: Overlay): void }): ReactNode {
  const action = useAction();
  return (
    <nav className="sidebar" aria-label="Main">
      <div className="brand">Bulldog</div>
      <Entry icon={InboxIcon} label="Inbox" to="/" aside={waiting > 0 && <b>{waiting}</b>} />
      <ForOperator>
        <Entry icon={SquarePen} label="New issue" to={() => show("issue")} aside={<kbd aria-hidden>c</kbd>} />
        <Entry icon={MessageSquare} label="New chat" to={() => show("chat")} aside={<kbd aria-hidden>n</kbd>} />
      </ForOperator>
      <Entry icon={ChartColumn} label="Operations" to="/operations" />
      <Entry icon={History} label="Replay" to="/replay" />
      {useCaller().errands && <Entry icon={FlaskConical} label="Scenarios" to="/scenarios" />}
      <hr />
      <Problem error={action.error} />
      <Entry icon={Keyboard} label="Shortcuts" to={() => show("keys")} aside={<kbd aria-hidden>?</kbd>} />
      <Entry icon={SunMoon} label="Switch theme" to={toggleTheme} />
      <Entry icon={LogOut} label="Sign out" to={() => action.run(signOut)} />
    </nav>
  );
}

/** A hidden tab holds no stream, and a server with no client stops. */
function useKeepAwake(): void {
  const client = useClient();
  useEffect(() => {
    const timer = setInterval(() => client.status().catch(() => {}), KEEP_AWAKE_MS);
    return () => clearInterval(timer);
  }, [client]);
}

function Screens({ issues, onNew }: ComponentProps<typeof Inbox>): ReactNode {
  const [path] = useLocation();
  return (
    <Boundary place={path}>
      <Suspense>
        <Switch>
          <Route path="/">
            <Inbox issues={issues} onNew={onNew} />
          </Route>
          <Route path="/issues/:name/:tab?">{({ name, tab }) => <IssuePage key={name} name={name} tab={tab} />}</Route>
          <Route path="/operations">
            <Operations />
          </Route>
          <Route path="/replay" component={Replay} />
          <Route path="/scenarios" component={Scenarios} />
          <Route>
            <Empty title="There is no such page" />
          </Route>
        </Switch>
      </Suspense>
    </Boundary>
  );
}

function Frame({ issues, connection, error }: Issues): ReactNode {
  const [, go] = useLocation();
  const [overlay, show] = useState<Overlay>();
  const close = (): void => show(undefined);
  useKeys({
    ...(!useIsViewer() && { c: () => show("issue"), n: () => show("chat") }),
    i: () => go("/"),
    o: () => go("/operations"),
    "?": () => show("keys"),
  });
  return (
    <div className="app">
      <Sidebar waiting={issues?.filter((issue) => groupOf(issue) === "Needs you").length ?? 0} show={show} />
      <main>
        {connection === "lost" && (
          <p className="banner" role="alert">
            The server is not answering. Your draft is kept, and this page catches up once it is back. Any{" "}
            <code>bulldog</code> command starts a local one.
          </p>
        )}
        <Problem error={error} />
        <Screens issues={issues} onNew={() => show("issue")} />
      </main>
      {overlay === "keys" && (
        <Dialog title="Shortcuts" onClose={close}>
          <Facts
            className="facts shortcuts"
            facts={SHORTCUTS.map(([keys, does]) => [does, keys.split(" ").map((key) => <kbd key={key}>{key}</kbd>)])}
          />
        </Dialog>
      )}
      {(overlay === "issue" || overlay === "chat") && <Launcher kind={overlay} onClose={close} />}
    </div>
  );
}

export function App(): ReactNode {
  const live = useIssues();
  const caller = useQuery((client) => client.browserSession(), live.connection === "lost");
  useKeepAwake();
  if ((live.error as BulldogError | undefined)?.code === "unauthorized") return <SignedOut />;
  if (!caller.data) return <Problem error={caller.error} />;
  return (
    <Caller value={caller.data}>
      <Frame {...live} />
    </Caller>
  );
}
