// From the runner's last event of a run until a client sees the decision, which is only once it is committed.
import { clock, percentile, withScratch } from "../support.mjs";

const RUNS = 15;

async function timeDecision({ json, agent, client }, steps, flags) {
  const api = await client();
  const { key } = await json("run", "Decide", ...agent([[{ run: "sleep 0.3" }, ...steps]]), ...flags, "--detach");
  let endedAt;
  for await (const { events = [] } of api.follow(key)) {
    for (const { eventType, emittedAt } of events) {
      if (eventType === "run.terminal") endedAt = Date.parse(emittedAt);
      if (eventType === "issue.status.decision.applied") return clock() - endedAt;
    }
  }
}

const CASES = [
  ["A run's last event to its committed decision", [{ finish: "Done." }], ["--trust"]],
  [
    "The same, with a check and a branch",
    [{ write: { "done.txt": "Done." } }, { finish: "Done." }],
    ["--check", "test -f done.txt"],
  ],
];

export default function () {
  return withScratch(async (scratch) => {
    const rows = [];
    for (const [name, steps, flags] of CASES) {
      const times = [];
      while (times.length < RUNS) times.push(await timeDecision(scratch, steps, flags));
      rows.push({ name: `${name} (median)`, value: percentile(times, 0.5), unit: "ms" });
    }
    return rows;
  });
}
