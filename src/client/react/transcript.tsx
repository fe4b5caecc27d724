import { useVirtualizer, type Virtualizer } from "@tanstack/react-virtual";
import { ArrowDown, Braces } from "lucide-react";
import {
  type ReactNode,
  type RefObject,
  useCallback,
  useEffect,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "react";
import { clip } from "../../protocol/text.ts";
import type { Row } from "../rows.ts";
import type { Thread } from "./live.ts";
import { Markdown } from "./markdown.tsx";
import { Button } from "./parts.tsx";
import { MAX_MESSAGE_SHOWN, RowView } from "./row.tsx";

const NEAR_END_PX = 48;
const SCREENS_AHEAD = 4;

export interface TranscriptProps {
  thread: Pick<Thread, "rows" | "issue" | "notes" | "loadEarlier">;
  /** Gives each row a button that calls this with it. */
  onInspect?(row: Row): void;
}

function Opening({ thread: { issue, loadEarlier } }: TranscriptProps): ReactNode {
  if (loadEarlier) return <p className="bd-note">Loading earlier events…</p>;
  return (
    issue && (
      <div className="bd-task">
        <Markdown text={clip(issue.spec.task, MAX_MESSAGE_SHOWN)} />
      </div>
    )
  );
}

function Inspect({ onClick }: { onClick(): void }): ReactNode {
  return (
    <Button className="bd-inspect" aria-label="Show this row's events" onClick={onClick}>
      <Braces size={13} />
    </Button>
  );
}

/** Loads earlier rows as the top comes near. They arrive above the view, which keeps its distance from the end. */
function useEarlierRows(scroller: RefObject<HTMLElement | null>, loadEarlier: Thread["loadEarlier"]): void {
  const element = scroller.current;
  // Each page comes with a new `loadEarlier`, and this is read before that page is drawn.
  const fromEnd = useMemo(() => element && element.scrollHeight - element.scrollTop, [loadEarlier]);
  useLayoutEffect(() => {
    if (element && fromEnd) element.scrollTop = element.scrollHeight - fromEnd;
  }, [loadEarlier]);
  useEffect(() => {
    if (element && element.scrollTop < SCREENS_AHEAD * element.clientHeight) loadEarlier?.();
  });
}

/** The opening, and then each row. */
function useRowList(rows: Row[], scroller: RefObject<HTMLDivElement | null>): Virtualizer<HTMLDivElement, Element> {
  const getItemKey = useCallback((index: number) => rows[index - 1]?.key ?? "opening", [rows]);
  return useVirtualizer({
    count: rows.length + 1,
    getScrollElement: () => scroller.current,
    getItemKey,
    estimateSize: (index) => {
      const row = rows[index - 1];
      return row?.kind === "text" ? 32 + row.text.length / 5 : 28;
    },
    overscan: 8,
    paddingStart: 16,
    paddingEnd: 16,
    anchorTo: "end",
    followOnAppend: true,
    scrollEndThreshold: NEAR_END_PX,
    useFlushSync: false,
  });
}

/** The rows of a thread. It draws only those in view, follows the end, and loads earlier ones at the top. */
export function Transcript({ thread, onInspect }: TranscriptProps): ReactNode {
  const { rows, issue, notes, loadEarlier } = thread;
  const scroller = useRef<HTMLDivElement>(null);
  const [isAtEnd, setAtEnd] = useState(true);
  const list = useRowList(rows, scroller);

  const hasRows = rows.length > 0;
  // The view shrinks when a card appears below it, which must not take it off the end.
  useLayoutEffect(() => {
    if (hasRows && isAtEnd) list.scrollToEnd();
  }, [list, hasRows, list.scrollRect?.height]);
  useEarlierRows(scroller, loadEarlier);
  return (
    <div className="bd-transcript">
      <section
        ref={scroller}
        aria-label="Transcript"
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
          setAtEnd(scrollHeight - scrollTop - clientHeight <= NEAR_END_PX)
        }
      >
        <div className="bd-rows" style={{ height: list.getTotalSize() }}>
          {list.getVirtualItems().map(({ key, index, start }) => {
            const row = rows[index - 1];
            return (
              <div
                key={key}
                ref={list.measureElement}
                data-index={index}
                data-kind={row?.kind}
                className="bd-row"
                style={{ top: start }}
              >
                {row ? (
                  <RowView row={row} messages={notes?.messages} run={issue?.runs.find(({ id }) => id === row.runId)} />
                ) : (
                  <Opening thread={thread} />
                )}
                {row && onInspect && <Inspect onClick={() => onInspect(row)} />}
              </div>
            );
          })}
        </div>
      </section>
      {!isAtEnd && (
        <Button className="bd-button bd-latest" onClick={() => list.scrollToEnd()}>
          <ArrowDown size={14} /> Latest
        </Button>
      )}
    </div>
  );
}
