// How the server answers while an agent floods it with distinct events as fast as it can.
import { setTimeout as sleep } from "node:timers/promises";
import { prepareFlood } from "../flood.mjs";
import { clock, median, percentile, timed, withScratch } from "../support.mjs";

const timeRequests = () =>
  withScratch(async (scratch) => {
    const { issueId, flood } = await prepareFlood(scratch, { flood: "tools", count: 150_000 });
    const client = await scratch.client();
    const times = [];
    let isOver = false;
    const flooding = flood().finally(() => {
      isOver = true;
    });
    // No request waits for the one before it, or a stall of any length would count as one slow answer.
    for (; !isOver; await sleep(20)) times.push(timed(() => client.getIssue(issueId)));
    await flooding;
    return percentile(await Promise.all(times), 0.99);
  });

/** From the request until a live client sees that the turn has ended. */
const timeInterrupt = () =>
  withScratch(async (scratch) => {
    const { issueId, updates } = await prepareFlood(scratch, { flood: "tools", count: 10_000_000 });
    const client = await scratch.client();
    scratch.go(issueId);
    let askedAt;
    for await (const { events = [] } of updates) {
      if (!askedAt && events.at(-1)?.seq > 50_000) {
        askedAt = clock();
        void client.interrupt(issueId, { text: "Stop." });
      }
      if (events.some(({ eventType }) => /^turn\.(interrupted|cancelled)$/.test(eventType))) return clock() - askedAt;
    }
  });

export default async function () {
  return [
    { name: "GET /api/issues/:id during a burst, p99", value: await median(3, timeRequests), unit: "ms" },
    { name: "An interrupt showing during a burst", value: await median(3, timeInterrupt), unit: "ms" },
  ];
}
