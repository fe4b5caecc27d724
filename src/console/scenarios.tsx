import { type ReactNode, useMemo, useState } from "react";
import { Problem, useAction, useQuery } from "../client/react/index.ts";
import type { ScenarioOutcome } from "../protocol/console.ts";
import { Inspector } from "./inspector.tsx";
import { Button, Header, Table } from "./ui.tsx";

function Played({ outcome: { about, asExpected, summary, events } }: { outcome: ScenarioOutcome }): ReactNode {
  const runs = [...new Set(events.map(({ runId }) => runId))];
  const [runId, choose] = useState(runs[0]);
  const own = useMemo(() => events.filter((event) => event.runId === runId), [events, runId]);
  return (
    <>
      {[`${about}. It ended ${asExpected ? "as" : "not as"} expected.`, ...summary].map((line) => (
        <p className="outcome" key={line}>
          {line}
        </p>
      ))}
      <Inspector key={runId} events={own}>
        <select className="bd-input" aria-label="Run" value={runId} onChange={({ target }) => choose(target.value)}>
          {runs.map((id, at) => (
            <option key={id} value={id}>{`Run ${at + 1} of ${runs.length}`}</option>
          ))}
        </select>
      </Inspector>
    </>
  );
}

export default function Scenarios(): ReactNode {
  const { data = [], error } = useQuery((client) => client.listScenarios());
  const [outcome, show] = useState<ScenarioOutcome>();
  const action = useAction();
  const replay = (name: string): ReactNode => (
    <Button
      aria-label={`Replay ${name}`}
      disabled={action.isBusy}
      onClick={() => action.run((client) => client.playScenario(name).then(show))}
    >
      Replay
    </Button>
  );
  return (
    <section className="screen" aria-label="Scenarios">
      <Header title={outcome ? `Scenario: ${outcome.name}` : "Scenarios"}>
        <span role="status">{action.isBusy && "Playing it on a scratch server…"}</span>
        {outcome && <Button onClick={() => show(undefined)}>All scenarios</Button>}
      </Header>
      <Problem error={action.error ?? error} />
      {outcome ? (
        <Played outcome={outcome} />
      ) : (
        <div className="page">
          <Table
            columns={["Name", "What happens", "Events"]}
            rows={data.map(({ name, about }) => [name, name, about, replay(name)])}
          />
        </div>
      )}
    </section>
  );
}
