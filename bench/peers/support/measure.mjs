// What the peers' cases share.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { openSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { clock, median, spreadOf } from "../../support.mjs";

export const figure = (count) => count.toLocaleString("en-US");

/** Starts a server and calls `use` once `health` answers, with the time of the start. Ends the server afterwards. */
export async function withServer({ command: [program, ...args], env, health, pollMs }, use) {
  const isUp = () =>
    fetch(health).then(
      ({ ok }) => ok,
      () => false,
    );
  await isUp(); // Loads `fetch` before the clock starts.
  const log = openSync("server.log", "w");
  const began = clock();
  const server = spawn(program, args, { env: { ...process.env, ...env }, stdio: ["ignore", log, log] });
  const exited = once(server, "exit");
  try {
    while (!(await isUp())) {
      if (await Promise.race([exited, sleep(pollMs)]))
        throw new Error(`The server exited: ${readFileSync("server.log", "utf8").slice(-1000)}`);
    }
    return await use({ pid: server.pid, began });
  } finally {
    server.kill("SIGKILL");
    await exited;
  }
}

/** Notes the stamps of a flood as they arrive. `ended` resolves at the last, whether or not some were lost. */
export function tally(count) {
  const delays = new Map();
  let [began, end] = [];
  const ended = new Promise((resolve) => {
    end = resolve;
  });
  function note(text = "") {
    const now = clock();
    for (const [, n, at] of text.matchAll(/(\d+) (\d{13}\.\d\d)/g)) {
      began ??= Number(at);
      if (!delays.has(n)) delays.set(n, now - at);
      if (Number(n) < count - 1) continue;
      end({ delays: [...delays.values()], perSecond: (1000 * delays.size) / (now - began), lost: count - delays.size });
    }
  }
  return { note, ended };
}

/** `stream` is given the agent's step, and resolves as a tally does. */
export async function delayRows(count, stream) {
  const spread = await median(3, async () => spreadOf((await stream({ flood: "text", count, perSecond: 100 })).delays));
  return Object.entries(spread).map(([beside, value]) => ({
    name: `delay of ${figure(count)} deltas at 100/s, ${beside}`,
    value,
    unit: "ms",
    beside,
  }));
}

export const FLOODS = {
  text: { noun: "text deltas", unit: "deltas/s", beside: "deltas" },
  tools: { noun: "distinct events", unit: "events/s", beside: "events" },
};
