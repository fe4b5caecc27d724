import prettyMs from "pretty-ms";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { BulldogClient } from "../../client/index.ts";
import { Problem, uncoloured, useAction, useNow, useQuery } from "../../client/react/index.ts";
import type { AgentView } from "../../protocol/agents.ts";
import type { RunnerView } from "../../protocol/place.ts";
import type { Settings } from "../../protocol/settings.ts";
import type { BudgetsView, UsageRow } from "../../protocol/spend.ts";
import { LockedForViewer } from "../caller.tsx";
import { ago, Button, compact, dollars, Facts, Header, Table, type TableRow } from "../ui.tsx";
import { Chart } from "./chart.tsx";

const DAYS = 14;
const REFRESH_MS = 5000;

type Change = (work: (client: BulldogClient) => Promise<unknown>) => void;

const tokensOf = ({ tokens }: UsageRow): number => tokens;
const costOf = ({ costUsd }: UsageRow): number | null => costUsd;
const timeOf = (ms: number): string => prettyMs(ms, { unitCount: 2, secondsDecimalDigits: 0 });

function Usage({ usage }: { usage: UsageRow[] }): ReactNode {
  const rows = [...new Set(usage.map(({ agent }) => agent))].sort().map((agent): TableRow => {
    const own = usage.filter((row) => row.agent === agent);
    const total = (measure: (row: UsageRow) => number | null): number =>
      own.reduce((sum, row) => sum + (measure(row) ?? 0), 0);
    const [runs, unpriced] = [total((row) => row.runs), total((row) => row.unpricedRuns)];
    const cost =
      unpriced === runs ? "not reported" : dollars(total(costOf)) + (unpriced ? `, ${unpriced} unpriced` : "");
    return [agent, agent, runs, compact(total(tokensOf)), cost, timeOf(total((row) => row.timeMs))];
  });
  return (
    <section>
      <h2>The last {DAYS} days</h2>
      <div className="columns">
        <Chart usage={usage} days={DAYS} label="Tokens a day" measure={tokensOf} format={compact} />
        <Chart usage={usage} days={DAYS} label="Reported cost a day" measure={costOf} format={dollars} />
      </div>
      {rows.length > 0 && <Table columns={["Agent", "Runs", "Tokens", "Cost", "Time"]} rows={rows} />}
    </section>
  );
}

function Meter({ used, limit, format }: { used: number; limit?: number; format(value: number): string }): ReactNode {
  const text = format(used) + (limit ? ` of ${format(limit)}` : "");
  return (
    <>
      {text} {limit && <progress aria-label={text} value={used} max={limit} />}
    </>
  );
}

function Budgets({ budgets, parked, resetsAt }: BudgetsView): ReactNode {
  return (
    <section>
      <h2>Today's budgets</h2>
      <p className="muted">They reset at {new Date(resetsAt).toLocaleTimeString([], { timeStyle: "short" })}.</p>
      {parked.map(({ account, reason }) => (
        <p key={account} className="bd-problem">
          {uncoloured(reason)}
        </p>
      ))}
      <Table
        columns={["For", "Tokens", "Cost", "Run time"]}
        rows={budgets.map(({ agent, limits, used }) => [
          agent ?? "",
          agent ?? "All agents",
          <Meter key="tokens" used={used.tokens} limit={limits.dailyTokens} format={compact} />,
          <Meter key="cost" used={used.costUsd ?? 0} limit={limits.dailyCost} format={dollars} />,
          <Meter key="time" used={used.timeMs} limit={limits.dailyTime} format={timeOf} />,
        ])}
      />
    </section>
  );
}

function Agents({ agents, change }: { agents: AgentView[]; change: Change }): ReactNode {
  return (
    <section>
      <h2>Saved agents</h2>
      {agents.length === 0 ? (
        <p className="muted">
          None yet. <code>bulldog agent add</code> saves one.
        </p>
      ) : (
        <Table
          columns={["Name", "Harness", "Model", "State"]}
          rows={agents.map(({ id, name, agent, paused }) => [
            id,
            name,
            agent.harness,
            agent.model ?? "its own",
            <LockedForViewer key="pause">
              <Button onClick={() => change((client) => client.actOnAgent(name, paused ? "resume" : "pause"))}>
                {paused ? "Paused: resume" : "Pause"}
              </Button>
            </LockedForViewer>,
          ])}
        />
      )}
    </section>
  );
}

const SWITCHES = [
  [
    "native",
    "Native runs",
    "The kill switch. When it is off, new runs use the agent's one-shot command or are refused.",
  ],
  ["paused", "Pause", "Start no run. Those under way finish."],
] as const;

function Switches({ settings, change }: { settings: Settings; change: Change }): ReactNode {
  return SWITCHES.map(([key, label, about]) => (
    <label key={key} className="tick">
      <input
        type="checkbox"
        checked={settings[key]}
        onChange={({ target: { checked } }) => change((client) => client.changeSettings({ [key]: checked }))}
      />
      <strong>{label}</strong> <span className="muted">{about}</span>
    </label>
  ));
}

function Runs({ runs }: { runs: Awaited<ReturnType<BulldogClient["listRuns"]>> }): ReactNode {
  if (runs.length === 0) return null;
  return (
    <Table
      columns={["Issue", "Run", "Agent", "State", "Resolved mode", "Started"]}
      rows={runs.map(({ id, issueKey, agent, number, status, mode, startedAt }) => [
        id,
        <Link key="issue" href={`/issues/${issueKey}`}>
          {issueKey}
        </Link>,
        number,
        agent,
        status,
        mode === "legacy" ? "legacy (one-shot)" : mode,
        ago(startedAt, Date.now()),
      ])}
    />
  );
}

const describeRunner = ({ id, name, state, running }: RunnerView): string =>
  `${name === id ? id.slice(0, 8) : name}: ${running} running${state === "ready" ? "" : ` (${state})`}`;

const load = (client: BulldogClient) =>
  Promise.all([
    client.getUsage({ days: DAYS }),
    client.getBudgets(),
    client.listAgents(),
    client.getSettings(),
    client.status(),
    client.listRuns({ limit: 20 }),
    client.listRunners(),
  ]);

function Sections({ data, change }: { data: Awaited<ReturnType<typeof load>>; change: Change }): ReactNode {
  const [usage, budgets, agents, settings, status, runs, runners] = data;
  return (
    <div className="page wide-page">
      <Facts
        className="facts across card"
        facts={[
          ["Running", `${status.running} of ${settings.concurrency} at once`],
          ["Queued", String(status.queued)],
          ["Runners", runners.map(describeRunner).join(", ") || "none yet"],
          ["Server", `${status.version}, pid ${status.serverPid}`],
        ]}
      />
      <Usage usage={usage} />
      <Budgets {...budgets} />
      <Agents agents={agents} change={change} />
      <section>
        <h2>Dispatch and recent runs</h2>
        <LockedForViewer>
          <Switches settings={settings} change={change} />
        </LockedForViewer>
        <Runs runs={runs} />
      </section>
    </div>
  );
}

export default function Operations(): ReactNode {
  const action = useAction();
  const { data, error, reload } = useQuery(load, useNow(REFRESH_MS));
  return (
    <>
      <Header title="Operations" />
      <Problem error={data ? action.error : error} />
      {data && <Sections data={data} change={(work) => action.run((client) => work(client).then(reload))} />}
    </>
  );
}
