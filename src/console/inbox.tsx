import { type ReactNode, useEffect, useMemo, useState } from "react";
import { Link, useLocation, useSearchParams } from "wouter";
import { type IssueRow, isSettled } from "../client/index.ts";
import { Problem, plain, useAction, useNow } from "../client/react/index.ts";
import { spaced, stateOf } from "../protocol/wording.ts";
import { ForOperator, InTerminal, useCaller } from "./caller.tsx";
import { focusOn, useKeys } from "./keys.ts";
import { ago, Button, Empty, Header, Status, useList } from "./ui.tsx";

const GROUPS = ["Needs you", "Running", "Done"] as const;
type Group = (typeof GROUPS)[number];
type Line = IssueRow | { group: Group; size: number };

export function groupOf(issue: IssueRow): Group {
  if (!issue.path) return "Done";
  return isSettled(issue) ? "Needs you" : "Running";
}

function toLines(issues: IssueRow[], filters: URLSearchParams): Line[] {
  const words = (filters.get("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const [agent, shown] = [filters.get("agent"), filters.get("show")];
  const found = issues.filter((issue) => {
    const text = words.length > 0 ? `${issue.key} ${issue.title} ${issue.harness} ${stateOf(issue)}`.toLowerCase() : "";
    return (!agent || issue.harness === agent) && words.every((word) => text.includes(word));
  });
  return GROUPS.filter((group) => !shown || group === shown).flatMap((group): Line[] => {
    const members = found.filter((issue) => groupOf(issue) === group);
    return members.length > 0 ? [{ group, size: members.length }, ...members] : [];
  });
}

function Welcome({ onNew }: { onNew(): void }): ReactNode {
  const [, go] = useLocation();
  const action = useAction();
  const startDemo = (): unknown =>
    action.run(async (client) => {
      const { key, notes } = await client.launchDemo();
      go(`/issues/${key}`, { state: { notes } });
    });
  if (!useCaller().errands) {
    return (
      <Empty title="No issues yet">
        <ForOperator>
          <InTerminal command="run" />
        </ForOperator>
      </Empty>
    );
  }
  return (
    <Empty title="No issues yet">
      <p>
        Give an agent a task and a check, and come back to a verified branch. The demo shows the whole loop with a
        scripted agent, and calls no model.
      </p>
      <div className="bd-actions">
        <Button isPrimary onClick={startDemo}>
          {action.isBusy ? "Starting the demo…" : "Run the demo"}
        </Button>
        <Button onClick={onNew}>New issue</Button>
      </div>
      <Problem error={action.error} />
    </Empty>
  );
}

function Lines({ lines }: { lines: Line[] }): ReactNode {
  const now = useNow(30_000);
  const { list, draw } = useList(lines.length, 36);
  const [wanted, want] = useState<number>();
  const move = (step: number): void => {
    const from = wanted ?? Number(document.activeElement?.closest<HTMLElement>("[data-index]")?.dataset.index ?? 0);
    const to = [from + step, from + 2 * step].find((index) => "id" in (lines[index] ?? {}));
    if (to === undefined) return;
    list.scrollToIndex(to);
    want(to);
  };
  useKeys({ j: () => move(1), k: () => move(-1), ArrowDown: () => move(1), ArrowUp: () => move(-1) });
  // The wanted row may be drawn only after the scroll.
  useEffect(() => {
    const row = document.querySelector<HTMLElement>(`.issues [data-index="${wanted}"] a`);
    row?.focus();
    if (row) want(undefined);
  });
  return draw("Issues", "issues", (index) => {
    const line = lines[index] as Line;
    if ("group" in line) {
      return (
        <h2>
          {line.group} <span>{line.size.toLocaleString("en-US")}</span>
        </h2>
      );
    }
    return (
      <Link href={`/issues/${line.key}`}>
        <code>{line.key}</code>
        <strong>{plain(line.title)}</strong>
        <span className="state">{line.basis ?? (stateOf(line) !== spaced(line.status) && stateOf(line))}</span>
        <Status status={line.status} />
        <span className="agent">{line.harness}</span>
        <time dateTime={line.updatedAt}>{ago(line.updatedAt, now)}</time>
      </Link>
    );
  });
}

export function Inbox({ issues, onNew }: { issues: IssueRow[] | undefined; onNew(): void }): ReactNode {
  const [filters, setFilters] = useSearchParams();
  const lines = useMemo(() => toLines(issues ?? [], filters), [issues, filters]);
  const agents = useMemo(() => [...new Set(issues?.map(({ harness }) => harness))].sort(), [issues]);
  const filter = (name: string): { value: string; onChange(event: { target: { value: string } }): void } => ({
    value: filters.get(name) ?? "",
    onChange: ({ target }) => {
      const chosen = Object.entries({ ...Object.fromEntries(filters), [name]: target.value });
      setFilters(
        chosen.filter(([, value]) => value),
        { replace: true },
      );
    },
  });
  const choice = (name: string, all: string, values: readonly string[]): ReactNode => (
    <select className="bd-input" aria-label={`Filter: ${all}`} {...filter(name)}>
      <option value="">{all}</option>
      {values.map((value) => (
        <option key={value}>{value}</option>
      ))}
    </select>
  );
  useKeys({ "/": () => focusOn("[type=search]") });
  return (
    <>
      <Header title="Inbox">
        <div className="filters">
          <input
            type="search"
            className="bd-input"
            aria-label="Search issues"
            placeholder="Search"
            {...filter("q")}
            onKeyUp={({ key }) => (key === "Enter" || key === "ArrowDown") && focusOn(".issues a")}
          />
          {choice("show", "All issues", GROUPS)}
          {choice("agent", "All agents", agents)}
        </div>
      </Header>
      {issues?.length === 0 && <Welcome onNew={onNew} />}
      {lines.length > 0 ? <Lines lines={lines} /> : Boolean(issues?.length) && <Empty title="No issue matches" />}
    </>
  );
}
