// One run of a million distinct events: whether it slows as it grows, and reading it back.
import { execFileSync } from "node:child_process";
import { openSync } from "node:fs";
import { join } from "node:path";
import { prepareFlood } from "../flood.mjs";
import { CLI, megabytesOf, timed, withScratch } from "../support.mjs";

const COUNT = 1_000_000;
const TENTH = COUNT / 10;

export default function () {
  return withScratch(async (scratch) => {
    const { issueId, flood } = await prepareFlood(scratch, { flood: "tools", count: COUNT });
    const { sent, arrived, perSecond } = await flood();
    const slowdown = (arrived.at(-1) - arrived.at(-TENTH - 1)) / (arrived[TENTH - 1] - sent[0]);
    const peak = megabytesOf(await scratch.pids(), "VmHWM");
    const log = join(scratch.root, "events.jsonl");
    const cli = (args, stdout) =>
      timed(() => execFileSync(process.execPath, [CLI, ...args], { env: scratch.env, stdio: ["ignore", stdout, 2] }));
    const exportMs = await cli(["events", issueId, "--json"], openSync(log, "w"));
    const replayMs = await cli(["replay", log, "--json"], "ignore");
    return [
      { name: "1,000,000 distinct events, agent to live client", value: perSecond, unit: "events/s" },
      { name: "Time for the last 100,000 of them", value: slowdown, unit: "× the first" },
      { name: "Peak memory of server and runner meanwhile", value: peak, unit: "MB" },
      { name: "bulldog events, for all of them to a file", value: exportMs / 1000, unit: "s" },
      { name: "bulldog replay of that file", value: replayMs / 1000, unit: "s" },
      { id: "replay", name: "The same as a rate", value: (1000 * COUNT) / replayMs, unit: "events/s" },
    ];
  });
}
