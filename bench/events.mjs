// From a scripted agent's stdout to a live HTTP client, through the outbox and the store, with fsync on.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { isSettled } from "../dist/client.js";
import { clock, median, percentile, withScratch } from "./support.mjs";

/** The stamps in an event, each the agent's number for it and the time at which it was sent. */
function stampsIn({ eventType, payload }) {
  if (eventType === "item.delta") return payload.text.split("\n").filter(Boolean);
  return payload.executionId?.startsWith("flood-") ? [payload.name] : [];
}

/** Returns the delay of each piece and the rate over all of them. It throws if one is lost or out of order. */
function stream(flood) {
  return withScratch(async ({ home, json, agent, client }) => {
    const script = [[{ say: "\n" }, { waitFor: "go" }, flood, { finish: "Sent." }]];
    const { issueId } = await json("run", "Flood", ...agent(script), "--trust", "--detach");
    const delays = [];
    let first;
    let last;
    for await (const update of (await client()).follow(issueId)) {
      if (update.type === "issue" && isSettled(update.issue)) break;
      const arrived = clock();
      for (const event of update.events ?? []) {
        if (event.payload.text === "\n") writeFileSync(join(home, "work", issueId, "agent/tree/go"), "");
        for (const stamp of stampsIn(event)) {
          const [n, sent] = stamp.split(" ").map(Number);
          if (n !== delays.length) throw new Error(`Expected piece ${delays.length} and got ${n}.`);
          delays.push(arrived - sent);
          first ??= sent;
          last = arrived;
        }
      }
    }
    if (delays.length !== flood.count) throw new Error(`${delays.length} of ${flood.count} pieces arrived.`);
    return { delays, perSecond: (1000 * flood.count) / (last - first) };
  });
}

const rate = (flood, count) => median(3, async () => (await stream({ flood, count })).perSecond);

export default async function () {
  const { delays } = await stream({ flood: "text", count: 500, perSecond: 100 });
  return [
    { name: "10,000 distinct events, agent to live client", value: await rate("tools", 10_000), unit: "events/s" },
    { name: "100,000 distinct events, agent to live client", value: await rate("tools", 100_000), unit: "events/s" },
    { name: "100,000 text deltas, agent to live client", value: await rate("text", 100_000), unit: "deltas/s" },
    { name: "Delay at 100 deltas/s, p50", value: percentile(delays, 0.5), unit: "ms" },
    { name: "Delay at 100 deltas/s, p99", value: percentile(delays, 0.99), unit: "ms" },
  ];
}
