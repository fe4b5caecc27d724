import { type ReactNode, useDeferredValue, useEffect, useMemo, useState } from "react";
import { plain } from "../client/react/index.ts";
import type { PrpEvent } from "../protocol/prp/event.ts";
import { SessionReducer, type SessionSnapshot } from "../protocol/reducer.ts";
import { clip } from "../protocol/text.ts";
import { spaced } from "../protocol/wording.ts";
import { Facts, Json, useList } from "./ui.tsx";

const MAX_SHOWN = 50;

interface InspectorProps {
  events: PrpEvent[];
  /** What a fixture says of itself before its first event. */
  header?: Pick<SessionSnapshot, "fixtureName" | "identity" | "capabilities">;
  children?: ReactNode;
}

function reduce({ events, header }: InspectorProps, position: number): SessionSnapshot {
  const reducer = new SessionReducer(header?.fixtureName, header?.identity, header?.capabilities);
  for (const event of events.slice(0, position)) reducer.apply(event);
  return reducer.snapshot;
}

/** The state less the two lists that only repeat the events, and with only the latest items. */
function abridge({ timeline: _, processedEventIds: _ids, items, ...rest }: SessionSnapshot): object {
  return { ...rest, items: items.slice(-MAX_SHOWN).map((item) => ({ ...item, text: clip(item.text, 2000) })) };
}

function gist({ payload }: PrpEvent): string {
  const value = payload.text ?? payload.phase ?? payload.name ?? payload.summary ?? payload.reasonCode ?? payload.kind;
  return typeof value === "string" ? plain(value.slice(0, 120)) : "";
}

/** A run's events beside the reducer's state, at any point of it. */
export function Inspector({ events, header, children }: InspectorProps): ReactNode {
  const [chosen, choose] = useState<number>();
  const position = Math.min(chosen ?? events.length, events.length);
  const settled = useDeferredValue(position);
  const snapshot = useMemo(() => reduce({ events, header }, settled), [events, header, settled]);
  const { list, draw } = useList(events.length, 26);
  useEffect(() => {
    if (position > 0) list.scrollToIndex(position - 1);
  }, [list, position]);
  return (
    <div className="screen inspector">
      <div className="toolbar">
        {children}
        <input
          type="range"
          aria-label="Position in the run"
          min={0}
          max={events.length}
          value={position}
          onChange={({ target }) => choose(target.valueAsNumber)}
        />
        <output>
          Event {position.toLocaleString("en-US")} of {events.length.toLocaleString("en-US")}
        </output>
      </div>
      <Facts
        className="facts across"
        facts={[
          ["Phase", spaced(snapshot.runPhase)],
          ["Session", spaced(snapshot.sessionState)],
          ["Turn", spaced(snapshot.turnState)],
          ["Integrity", spaced(snapshot.integrity)],
        ]}
      />
      <div className="panes">
        <div className="screen">
          <h2>Events</h2>
          {draw("Events", "events", (index) => (
            <button type="button" tabIndex={-1} aria-current={index + 1 === position} onClick={() => choose(index + 1)}>
              <span>{index + 1}</span> <code>{events[index]?.eventType}</code>{" "}
              <span>{gist(events[index] as PrpEvent)}</span>
            </button>
          ))}
        </div>
        <div className="screen">
          <h2>This event</h2>
          <Json label="This event" value={events[position - 1] ?? null} />
        </div>
        <div className="screen">
          <h2>The reducer's state</h2>
          <Json label="The reducer's state" value={abridge(snapshot)} />
        </div>
      </div>
    </div>
  );
}
