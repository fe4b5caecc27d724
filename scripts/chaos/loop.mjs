import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { withScratch } from "../../bench/support.mjs";
import { BulldogClient } from "../../dist/client.js";
import { auditEvents, countDoubledEffects } from "./audit.mjs";
import { plan, seeded } from "./faults.mjs";
import { daemon, isDaemon, processesNaming } from "./processes.mjs";
import { LinkProxy } from "./proxy.mjs";

const ISSUES_AT_ONCE = 4;
const STEPS_PER_TURN = 30;
const STUCK_MS = 90_000;

const TURN = [
  { flood: "tools", count: STEPS_PER_TURN, perSecond: 30 },
  { tool: "report_progress", input: { idempotencyKey: "half", body: "Half done." } },
  // A child that leaves the agent's session and would outlive it.
  { run: `node -e 'child_process.spawn("sleep", ["600"], { detached: true, stdio: "ignore" }).unref()'` },
  { write: { "done.txt": "done\n" } },
  { finish: "Done." },
];

/** Resolves with false if `work` takes so long that something must be stuck. */
const inTime = (work) => Promise.race([work.then(() => true), sleep(STUCK_MS, false, { ref: false })]);

/** Keeps a few issues open, and follows each to its end as a waiting `bulldog run` would. */
class Workload {
  seen = new Map();
  retried = 0;
  isWinding = false;
  #starting;

  constructor(rig, address, issue) {
    const relocate = () => (this.#starting ??= rig.bulldog("status").then(() => this.#found(rig, address)));
    this.client = new BulldogClient({ ...address, relocate });
    this.issue = issue;
    this.rig = rig;
  }

  #found({ home }, address) {
    this.#starting = undefined;
    return { ...address, url: daemon(home, "server").url };
  }

  /** Repeats a request that the server's death cut short. */
  async #insist(request) {
    for (; ; await sleep(50)) {
      try {
        return await request();
      } catch (error) {
        if (error.code === "wrong_state") return undefined;
        if (error.code && error.code !== "server_unreachable") throw error;
        await this.rig.bulldog("status");
      }
    }
  }

  async follow(issueId) {
    const live = [];
    this.seen.set(issueId, live);
    for await (const { events = [], issue } of this.client.follow(issueId)) {
      live.push(...events.map(({ runId, seq }) => `${runId} ${seq}`));
      if (issue?.status === "done") break;
      // Only crashes beyond the retry budget may need a person. An issue that waits for anything else is stuck.
      if (
        issue?.path?.kind !== "recovery" ||
        !/^(runner_restarted|harness_exited)$/.test(issue.runs.at(-1).failure?.code)
      )
        continue;
      if (await this.#insist(() => this.client.act(issueId, "retry"))) this.retried += 1;
    }
  }

  async keepBusy() {
    while (!this.isWinding) await this.follow((await this.#insist(() => this.client.createIssue(this.issue))).id);
  }

  /** An issue is made although the server died before it could answer. Those are followed too. */
  async followStrays() {
    const issues = await this.client.listIssues({ limit: 10_000 });
    await Promise.all(issues.filter(({ id }) => !this.seen.has(id)).map(({ id }) => this.follow(id)));
  }
}

async function startWorkload(rig) {
  const flags = [
    "run",
    "Write done.txt",
    ...rig.agent(Array(200).fill(TURN)),
    "--check",
    "test -f done.txt",
    "--detach",
  ];
  const { issueId } = await rig.json(...flags).catch(() => rig.json(...flags, "--sandbox", "off"));
  const { spec } = await (await rig.client()).getIssue(issueId);
  const address = { url: daemon(rig.home, "server").url, token: (await rig.json("token")).token };
  return new Workload(rig, address, { spec, variables: { PATH: rig.env.PATH, HOME: rig.env.HOME } });
}

async function injectAll(rig, { faults, seed, onFault }) {
  const random = seeded(seed);
  const kinds = {};
  for (const [at, { name, inject }] of plan(faults, random).entries()) {
    const isBack = await inTime(inject(rig, random));
    const began = performance.now();
    if (!isBack || !(await inTime(once(rig.proxy, "progress")))) throw new Error(`No work moved after: ${name}.`);
    kinds[name] ??= { faults: 0, slowestMs: 0 };
    kinds[name].faults += 1;
    kinds[name].slowestMs = Math.max(kinds[name].slowestMs, Math.round(performance.now() - began));
    onFault?.(at + 1);
  }
  return kinds;
}

async function shake(rig, options) {
  const began = performance.now();
  const sent = new Set();
  rig.proxy.on("call", ({ method, params }) => {
    if (method === "appendEvents") for (const { sourceEventId } of params) sent.add(sourceEventId);
  });
  const workload = await startWorkload(rig);
  const { client, seen } = workload;
  const busy = Promise.all(Array.from({ length: ISSUES_AT_ONCE }, () => workload.keepBusy()));
  const kinds = await Promise.race([injectAll(rig, options), busy]);
  workload.isWinding = true;
  await inTime(busy.then(() => workload.followStrays()));

  const issues = await client.listIssues({ limit: 10_000 });
  const stuck = issues.filter(({ status, basis }) => status !== "done" || basis !== "verified");
  const leftovers = () => processesNaming(rig.root);
  const strays = leftovers().filter((each) => !isDaemon(each));
  const tally = await auditEvents(client, { sent, seen, stepsPerTurn: STEPS_PER_TURN });
  await rig.bulldog("stop");
  return {
    kinds,
    seconds: Math.round((performance.now() - began) / 1000),
    isSandboxed: workload.issue.spec.sandbox !== "off",
    issues: issues.length,
    runs: tally.runs,
    events: tally.events,
    retriedByHand: workload.retried,
    eventsLost: tally.lost,
    eventsDoubled: tally.doubled,
    effectsDoubled: await countDoubledEffects(rig.home, options.databaseUrl),
    stuckIssues: stuck.map(({ key, status, path }) => `${key} ${status} ${JSON.stringify(path)}`),
    leftoverProcesses: [...strays, ...leftovers()].map(({ pid, command }) => `${pid} ${command}`),
  };
}

/** Runs scripted issues in a scratch home under `faults` faults, and returns what an audit then finds. */
export async function chaos(options) {
  let home = "";
  const proxy = await LinkProxy.start(() => daemon(home, "server").url);
  const env = {
    BULLDOG_LINK_URL: proxy.url,
    ...(options.databaseUrl && { BULLDOG_DATABASE_URL: options.databaseUrl }),
  };
  return withScratch((scratch) => {
    home = scratch.home;
    const logs = () => ["server", "runner"].map((name) => readFileSync(join(home, `${name}.log`), "utf8")).join("");
    return shake({ ...scratch, proxy }, options).then(
      (report) => ({ ...report, logs: logs() }),
      (cause) => Promise.reject(new Error(`${cause.message}\n${logs()}`, { cause })),
    );
  }, env).finally(() => proxy.close());
}
