// One run of a million distinct events: whether it slows as it grows, and reading it back.
import { execFileSync } from "node:child_process";
import { openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { prepareFlood } from "../flood.mjs";
import { CLI, median, megabytesOf, timed, withScratch } from "../support.mjs";

const COUNT = 1_000_000;
const TENTH = COUNT / 10;

export default function () {
  return withScratch(async (scratch) => {
    const { issueId, flood } = await prepareFlood(scratch, { flood: "tools", count: COUNT });
    const { sent, arrived, perSecond } = await flood();
    const last = arrived.at(-1) - arrived.at(-TENTH - 1);
    const [first, second] = [arrived[TENTH - 1] - sent[0], arrived[2 * TENTH - 1] - arrived[TENTH - 1]];
    const peak = megabytesOf(await scratch.pids(), "VmHWM");
    const [log, snapshot] = ["events.jsonl", "snapshot.json"].map((name) => join(scratch.root, name));
    const cli = (args, file) =>
      median(3, () => {
        const options = { env: scratch.env, stdio: ["ignore", openSync(file, "w"), 2] };
        return timed(() => execFileSync(process.execPath, [CLI, ...args, "--json"], options));
      });
    const exportMs = await cli(["events", issueId], log);
    const replayMs = await cli(["replay", log], snapshot);
    const { timeline, integrity } = JSON.parse(readFileSync(snapshot, "utf8"));
    if (timeline.length < COUNT || integrity !== "complete")
      throw new Error(`The replay has ${timeline.length} events, and its integrity is ${integrity}.`);
    return [
      { name: "1,000,000 distinct events, agent to live client", value: perSecond, unit: "events/s" },
      { name: "Time for the last 100,000 of them", value: last / first, unit: "× the first" },
      { name: "The same without the warm-up that slows the first", value: last / second, unit: "× the second" },
      { name: "Peak memory of server and runner meanwhile", value: peak, unit: "MB" },
      { name: "bulldog events, for all of them to a file", value: exportMs / 1000, unit: "s" },
      { name: "bulldog replay of that file", value: replayMs / 1000, unit: "s" },
      { id: "replay", name: "The same as a rate", value: (1000 * COUNT) / replayMs, unit: "events/s" },
    ];
  });
}
