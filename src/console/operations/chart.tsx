import { type ReactNode, useEffect, useRef } from "react";
import uPlot from "uplot";
import type { UsageRow } from "../../protocol/spend.ts";

const DAY_S = 86_400;
/** Each is legible on both themes, since a canvas does not follow the theme. */
const COLOURS = ["#6671e5", "#1fa191", "#d9822b", "#c957a5", "#7d9a2c", "#3f9bd8", "#d25555", "#8a8f9c"];
const AXIS = { stroke: "#80848f", grid: { stroke: "#80848f26", width: 1 }, ticks: { show: false } };
const dayOf = new Intl.DateTimeFormat("en-US", { month: "short", day: "numeric", timeZone: "UTC" });

interface ChartProps {
  usage: UsageRow[];
  days: number;
  label: string;
  /** Null where nothing was reported, which is not the same as zero. */
  measure(row: UsageRow): number | null;
  format(value: number): string;
}

function plot(target: HTMLElement, { usage, days, measure, format }: ChartProps): uPlot {
  const today = Math.floor(Date.now() / 1000 / DAY_S) * DAY_S;
  const times = Array.from({ length: days }, (_, at) => today - (days - 1 - at) * DAY_S);
  const agents = [...new Set(usage.filter((row) => measure(row) !== null).map(({ agent }) => agent))].sort();
  const sum = (names: string[], time: number): number =>
    usage.reduce(
      (total, row) =>
        total + (names.includes(row.agent) && Date.parse(row.day) === time * 1000 ? (measure(row) ?? 0) : 0),
      0,
    );
  // Bars stack by being drawn over each other, the tallest first.
  const stacked = agents.map((_, at) => times.map((time) => sum(agents.slice(at), time)));
  const series = agents.map(
    (agent, at): uPlot.Series => ({
      label: agent,
      fill: COLOURS[at % COLOURS.length],
      width: 0,
      points: { show: false },
      paths: uPlot.paths.bars?.({ size: [0.7, 28] }),
      value: (_plot, _value, _series, index) => format(sum([agent], times[index ?? days - 1] ?? 0)),
    }),
  );
  const options: uPlot.Options = {
    width: target.clientWidth,
    height: 190,
    cursor: { y: false, points: { show: false }, drag: { x: false } },
    scales: {
      x: { time: false, range: [today - (days - 0.5) * DAY_S, today + DAY_S / 2] },
      y: { range: (_plot, _min, max) => [0, (max || 4) * 1.1] },
    },
    axes: [
      {
        ...AXIS,
        grid: { show: false },
        size: 28,
        splits: () => times.filter((_, at) => (days - 1 - at) % Math.ceil(days / 5) === 0),
        values: (_plot, splits) => splits.map((time) => dayOf.format(time * 1000)),
      },
      { ...AXIS, size: 60, values: (_plot, splits) => splits.map(format) },
    ],
    series: [{ label: "Day", value: (_plot, time) => dayOf.format((time ?? today) * 1000) }, ...series],
  };
  return new uPlot(options, [times, ...stacked], target);
}

/** Use by day, stacked by agent. The table beside it has the same figures in words. */
export function Chart({ usage, days, label, measure, format }: ChartProps): ReactNode {
  const target = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const element = target.current as HTMLDivElement;
    const chart = plot(element, { usage, days, label, measure, format });
    const observer = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: chart.height }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  }, [usage, days, label, measure, format]);
  return (
    <div className="card chart">
      <h3>{label}</h3>
      {usage.every((row) => measure(row) === null) && <p className="nothing">Nothing was reported.</p>}
      <div ref={target} role="img" aria-label={`${label}, by agent`} />
    </div>
  );
}
