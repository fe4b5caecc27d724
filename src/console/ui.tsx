// The small pieces that several screens share.
import { useVirtualizer, type Virtualizer } from "@tanstack/react-virtual";
import { Ban, CircleAlert, CircleCheck, CircleDashed, CircleDot, Eye, type LucideIcon, X } from "lucide-react";
import prettyMs from "pretty-ms";
import { type ReactNode, useEffect, useRef } from "react";
import type { IssueRow } from "../client/index.ts";
import { Button } from "../client/react/parts.tsx";
import { spaced } from "../protocol/wording.ts";

export { Button };

const STATUS_ICONS: Record<IssueRow["status"], LucideIcon> = {
  backlog: CircleDashed,
  todo: CircleDashed,
  in_progress: CircleDot,
  in_review: Eye,
  blocked: CircleAlert,
  done: CircleCheck,
  cancelled: Ban,
};

/** The issue's status, the one fact that gets a filled colour. */
export function Status({ status }: Pick<IssueRow, "status">): ReactNode {
  const Icon = STATUS_ICONS[status];
  return (
    <span className="status" data-status={status}>
      <Icon size={13} /> {spaced(status)}
    </span>
  );
}

export const ago = (time: string, now: number): string =>
  now - Date.parse(time) < 60_000 ? "now" : prettyMs(now - Date.parse(time), { compact: true });

export const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 }).format;

export const dollars = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", maximumFractionDigits: 4 })
  .format;

type Titled = { title: string; children?: ReactNode };

/** A screen's title bar, which also names the tab. */
export function Header({ title, lead, children }: Titled & { lead?: ReactNode }): ReactNode {
  useEffect(() => {
    document.title = `${title} · Bulldog`;
  }, [title]);
  return (
    <header className="header">
      {lead}
      <h1>{title}</h1>
      {children}
    </header>
  );
}

export function Empty({ title, children }: Titled): ReactNode {
  return (
    <div className="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Facts({ facts, className = "facts" }: { facts: [string, ReactNode][]; className?: string }): ReactNode {
  return (
    <dl className={className}>
      {facts.map(
        ([label, value]) =>
          value && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export type TableRow = [key: string, ...cells: ReactNode[]];

export function Table({ columns, rows }: { columns: string[]; rows: TableRow[] }): ReactNode {
  return (
    <table className="table">
      <thead>
        <tr>
          {columns.map((column) => (
            <th key={column}>{column}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(([key, ...cells]) => (
          <tr key={key}>
            {columns.map((column, at) => (
              <td key={column}>{cells[at]}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** The browser's own modal, which holds the focus and gives it back. */
export function Dialog({ title, onClose, children }: Titled & { onClose(): void }): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector("textarea")?.focus();
  }, []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <header>
        <h2>{title}</h2>
        <Button className="quiet" aria-label="Close" onClick={() => dialog.current?.close()}>
          <X size={15} />
        </Button>
      </header>
      {children}
    </dialog>
  );
}

export function Json({ value, label }: { value: unknown; label: string }): ReactNode {
  return (
    <section className="json" aria-label={label} tabIndex={0}>
      <pre>{JSON.stringify(value, null, 2)}</pre>
    </section>
  );
}

type List = Virtualizer<HTMLElement, Element>;

/** A long list of which only the rows in view are drawn. `draw` makes the element that scrolls. */
export function useList(
  count: number,
  rowHeight: number,
): { list: List; draw(label: string, className: string, row: (index: number) => ReactNode): ReactNode } {
  const scroller = useRef<HTMLElement>(null);
  const list = useVirtualizer({
    count,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 10,
    useFlushSync: false,
  });
  const draw = (label: string, className: string, row: (index: number) => ReactNode): ReactNode => (
    <section ref={scroller} className={`list ${className}`} aria-label={label} tabIndex={0}>
      <div style={{ height: list.getTotalSize() }}>
        {list.getVirtualItems().map(({ index, start }) => (
          <div key={index} ref={list.measureElement} data-index={index} style={{ top: start }}>
            {row(index)}
          </div>
        ))}
      </div>
    </section>
  );
  return { list, draw };
}
