// From a scripted agent's stdout to a live HTTP client, through the outbox and the store, with fsync on.
import { prepareFlood } from "../flood.mjs";
import { median, procField, spreadOf, withScratch } from "../support.mjs";

const stream = (step) => withScratch(async (scratch) => (await prepareFlood(scratch, step)).flood());
const rate = (flood, count) => median(3, async () => (await stream({ flood, count })).perSecond);

/** What the server and the runner together send to the disk. */
const bytesPerEvent = (count) =>
  withScratch(async (scratch) => {
    const { flood } = await prepareFlood(scratch, { flood: "tools", count });
    const pids = await scratch.pids();
    const before = procField(pids, "io", "write_bytes");
    await flood();
    return (procField(pids, "io", "write_bytes") - before) / count;
  });

async function delay() {
  const { sent, arrived } = await stream({ flood: "text", count: 1000, perSecond: 100 });
  return spreadOf(sent.map((at, n) => arrived[n] - at));
}

export default async function () {
  const { p50, p99 } = await median(3, delay);
  const live = "agent to live client";
  return [
    { id: "deltas", name: `100,000 text deltas, ${live}`, value: await rate("text", 100_000), unit: "deltas/s" },
    { id: "events", name: `10,000 distinct events, ${live}`, value: await rate("tools", 10_000), unit: "events/s" },
    { name: `100,000 distinct events, ${live}`, value: await rate("tools", 100_000), unit: "events/s" },
    { id: "p50", name: "Delay at 100 deltas/s, p50", value: p50, unit: "ms" },
    { id: "p99", name: "Delay at 100 deltas/s, p99", value: p99, unit: "ms" },
    {
      id: "bytes",
      name: "Written per small event in a burst",
      value: (await median(3, () => bytesPerEvent(20_000))) / 1000,
      unit: "KB",
    },
  ];
}
