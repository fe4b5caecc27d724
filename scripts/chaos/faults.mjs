// Each fault resolves once the thing that it broke is back. The loop then times how soon work moves.
import { setTimeout as sleep } from "node:timers/promises";
import { daemon, harnessesUnder, kill } from "./processes.mjs";

const isCall = ({ type }) => type === "call";
const isAck = ({ type }) => type === "ack";

async function killDaemon({ home }, name) {
  const { pid } = daemon(home, name);
  kill(pid);
  while (daemon(home, name).pid === pid) await sleep(5);
}

/** Kills the server a moment after it was sent a run's completion, somewhere in the finalization. */
async function killFinalizer(rig, random) {
  await rig.proxy.intercept(
    ({ method }) => method === "completeRun",
    (pass) => pass(),
  );
  await sleep(random() * 60);
  await killDaemon(rig, "server");
}

async function killHarness({ root }, random) {
  for (const choice = random(); ; await sleep(20)) {
    const harnesses = harnessesUnder(root);
    if (harnesses.length > 0 && kill(harnesses[Math.floor(choice * harnesses.length)].pid)) return;
  }
}

const cutAt = (matches) => (rig) => rig.proxy.intercept(matches, () => rig.proxy.cut());
const double = (matches) => (rig) => rig.proxy.intercept(matches, (pass) => [pass(), pass()]);

/** The weights add up to 100. */
export const FAULTS = [
  { name: "server killed", weight: 4, inject: (rig) => killDaemon(rig, "server") },
  { name: "server killed in finalization", weight: 1, inject: killFinalizer },
  { name: "runner killed", weight: 3, inject: (rig) => killDaemon(rig, "runner") },
  { name: "harness killed", weight: 3, inject: killHarness },
  { name: "link cut before commit", weight: 22, inject: cutAt(isCall) },
  { name: "link cut after commit", weight: 22, inject: cutAt(isAck) },
  { name: "link cut under a command", weight: 1, inject: cutAt(({ type }) => type === "command") },
  { name: "acknowledgement lost", weight: 15, inject: (rig) => rig.proxy.intercept(isAck, () => {}) },
  { name: "call duplicated", weight: 18, inject: double(isCall) },
  { name: "acknowledgement duplicated", weight: 10, inject: double(isAck) },
  { name: "command duplicated", weight: 1, inject: double(({ type }) => type === "command") },
];

/** The same numbers in [0, 1) for the same seed. */
export function seeded(seed) {
  let state = seed >>> 0;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}

/** `count` faults in a seeded order: one of each kind, then each kind by its weight. */
export function plan(count, random) {
  const deck = FAULTS.flatMap((fault) => Array(fault.weight).fill(fault));
  const draw = (_, at) => FAULTS[at] ?? deck[Math.floor(random() * deck.length)];
  return Array.from({ length: count }, draw)
    .map((fault) => ({ fault, place: random() }))
    .sort((a, b) => a.place - b.place)
    .map(({ fault }) => fault);
}
