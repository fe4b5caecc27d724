// Three replicas and three runners, with a fault in each batch of issues.
import { expect, onTestFinished, test } from "vitest";
import { auditEvents, countDoubledEffects } from "../../scripts/chaos/audit.mjs";
import { seeded } from "../../scripts/chaos/faults.mjs";
import { LinkProxy } from "../../scripts/chaos/proxy.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { FULL, POSTGRES } from "../support/suites.ts";
import { isRunning, Team, until } from "../support/team.ts";
import { FINISH, FIXED } from "../support/world.ts";
import { probe, submit } from "./support.ts";

const [ISSUES, BATCH, TIMEOUT] = FULL ? [200, 10, 1_800_000] : [7, 2, 180_000];
const STEPS_PER_TURN = 20;
const TURN = [
  { flood: "tools", count: STEPS_PER_TURN, perSecond: 40 },
  { tool: "report_progress", input: { idempotencyKey: "half", body: "Half done." } },
  { write: { "add.js": FIXED } },
  FINISH,
];

function faultsFor(team, proxy, postgres, counts) {
  const random = seeded(1);
  const alive = () => team.replicas.filter(isRunning);
  const next = (matches) => proxy.intercept(matches, (pass) => pass());
  const answer = (name, status) =>
    until(async () => {
      const answers = await Promise.all(alive().map(({ url }) => probe(url, name)));
      return answers.join() === [status, status, status].join();
    });
  async function kill(howMany) {
    const first = Math.floor(random() * 3);
    const doomed = [...alive(), ...alive()].slice(first, first + howMany);
    for (const { child } of doomed) child.kill("SIGKILL");
    await Promise.all(doomed.map(({ ended }) => ended.then(() => team.addReplica())));
    counts.kills += howMany;
  }
  const midRun = () => next(({ method, params }) => method === "appendEvents" && /flood-/.test(JSON.stringify(params)));
  return [
    () => midRun().then(() => kill(1)),
    async () => {
      await midRun();
      await postgres.crash();
      await answer("ready", 503);
      await answer("health", 200);
      await postgres.start();
      await answer("ready", 200);
      counts.crashes += 1;
    },
    async () => {
      await next(({ method }) => method === "completeRun");
      // The claim may come and go between two looks. Then the kill lands just after the decision.
      const claims = team.db.selectFrom("claims").select("name").where("name", "like", "Finalizing%");
      for (let looks = 0; looks < 100 && !(await claims.executeTakeFirst()); looks++);
      await kill(2);
    },
  ];
}

test.runIf(POSTGRES)(
  "nothing is lost, doubled or stuck while replicas are killed and the database crashes",
  { timeout: TIMEOUT },
  async () => {
    const postgres = await startPostgres();
    onTestFinished(postgres.remove);
    const team = await Team.start({ replicas: 3, runners: 0, databaseUrl: postgres.url });
    const { client, db } = team;
    const proxy = await LinkProxy.start(() => team.url);
    onTestFinished(() => proxy.close());
    const [sent, seen, counts] = [new Set(), new Map(), { kills: 0, crashes: 0, done: 0 }];
    proxy.on("call", ({ method, params }) => {
      if (method === "appendEvents") for (const { sourceEventId } of params) sent.add(sourceEventId);
    });
    await client.changeSettings({ concurrency: 6 });
    const runners = await Promise.all(
      [1, 2, 3].map(() => team.addRunner({ url: proxy.url, flags: ["--capacity", "2"] })),
    );

    async function follow({ id }) {
      seen.set(id, []);
      for await (const { events = [], issue } of client.follow(id)) {
        seen.get(id).push(...events.map(({ runId, seq }) => `${runId} ${seq}`));
        expect(issue?.path?.kind).not.toBe("recovery");
        if (issue?.status === "done") break;
      }
      counts.done += 1;
    }
    const first = await submit(team, [TURN]);
    const { spec } = await first.view();
    const create = (idempotencyKey) =>
      until(() => client.createIssue({ spec, variables: {}, idempotencyKey }).catch(() => false));
    const issues = [follow(first)];
    const faults = faultsFor(team, proxy, postgres, counts);
    for (let round = 0; issues.length < ISSUES; round++) {
      await until(() => issues.length - counts.done <= BATCH, 300_000);
      const fault = faults[round % faults.length]();
      for (let made = 0; made < BATCH && issues.length < ISSUES; made++)
        issues.push(create(`${round} ${made}`).then(follow));
      await fault;
    }
    await Promise.all(issues);

    const tally = await auditEvents(client, { sent, seen, stepsPerTurn: STEPS_PER_TURN });
    console.info({ ...counts, ...tally });
    expect(tally).toMatchObject({ runs: ISSUES, lost: 0, doubled: 0 });
    expect(await countDoubledEffects(null, postgres.url)).toBe(0);
    expect(await db.selectFrom("issues").select("basis").execute()).toEqual(Array(ISSUES).fill({ basis: "verified" }));
    expect(await client.status()).toMatchObject({ running: 0, queued: 0 });
    expect([...team.replicas, ...runners].filter(isRunning)).toHaveLength(6);
    expect((await team.world.bulldog(["diff", first.key])).stdout).toContain(`+${FIXED}`);
  },
);
