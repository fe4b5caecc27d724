// Resident memory of the server and the runner together. That of the harnesses and their sandboxes is left out.
import { setTimeout as sleep } from "node:timers/promises";
import { median, megabytesOf, withScratch } from "../support.mjs";

const RUNS = 200;

async function untilWaiting(client, id) {
  for await (const { events } of client.follow(id)) if (events?.some(({ payload }) => payload.text === "Here.")) return;
}

const afterStart = () =>
  withScratch(async ({ json, pids }) => {
    await json("settings", "set", "concurrency", String(RUNS));
    await sleep(2000);
    return megabytesOf(await pids());
  });

export default async function () {
  const idle = await median(3, afterStart);
  return withScratch(async ({ json, agent, client: connect, pids, env }) => {
    await json("settings", "set", "concurrency", String(RUNS));
    const client = await connect();
    const waits = agent([[{ say: "Here." }, { run: "sleep 3600" }]]);
    const { issueId } = await json("run", "Wait", ...waits, "--trust", "--detach");
    await untilWaiting(client, issueId);
    const one = megabytesOf(await pids());
    const { spec } = await client.getIssue(issueId);
    for (let live = 1; live < RUNS; live++)
      await untilWaiting(client, (await client.createIssue({ spec, variables: env })).id);
    const each = (megabytesOf(await pids()) - one) / (RUNS - 1);
    const { running } = await json("status");
    if (running !== RUNS) throw new Error(`Only ${running} of ${RUNS} runs are live.`);
    return [
      { id: "memory", name: "Memory after start, server and runner", value: idle, unit: "MB" },
      { name: "The same with one live run", value: one, unit: "MB" },
      { id: "perRun", name: `Each further live run, at ${RUNS}`, value: each, unit: "MB" },
    ];
  });
}
