import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { ENGINES } from "../support/databases.ts";
import { asks, completionOf, Desk, HOUR, proofOf, reportOf } from "../support/desk.ts";
import { FULL } from "../support/suites.ts";

const asking = (disposition, ...request) =>
  completionOf(reportOf(disposition, { attentionRequests: [asks(...request)] }));
const failure = (code) => ({ turn: "failed", run: "failed", failure: { code, message: code } });

const ENDINGS = {
  pass: completionOf(reportOf("done", { claims: { objective: [] } })),
  fail: completionOf(reportOf(), { proof: proofOf("failed") }),
  review: completionOf(reportOf("needs_review")),
  silence: completionOf(null),
  block: completionOf(reportOf("blocked")),
  yield: completionOf(reportOf("yielded")),
  waitForNothing: completionOf(reportOf("yielded", { continuation: { kind: "response_wake" } })),
  askMidWork: asking("yielded", "subjective_decision", "Blue?"),
  askAtEnd: asking("done", "subjective_decision", "Blue?"),
  askBlocked: asking("blocked", "governed_approval", "May I?"),
  askReview: asking("yielded", "review", "Look at this"),
  askExpert: asking("yielded", "domain_expertise", "Which Postgres index?"),
  askNobody: asking("yielded", "context_lookup", "Where is it?"),
  askForRecord: asking("yielded", "subjective_decision", "Note", { responsePolicy: "record_only" }),
  crash: completionOf(null, failure("harness_exited")),
  fatal: completionOf(null, failure("provider_model")),
  cancelled: completionOf(null, { turn: "cancelled", run: "cancelled" }),
  malformed: completionOf({ summary: 7 }),
  invalid: completionOf(reportOf(), { run: "sideways" }),
};
const TERMS = [{}, { governedGates: [{ kind: "approval" }] }, { incompleteCriteriaPolicy: "require_review" }];
const STATUSES = ["backlog", "todo", "in_progress", "in_review", "blocked", "done", "cancelled"];

const one = (kind, values) => fc.tuple(fc.constant(kind), fc.constantFrom(...values), fc.nat(3));
const step = fc.oneof(
  { weight: 8, arbitrary: one("end", Object.keys(ENDINGS)) },
  { weight: 5, arbitrary: one("tick", [0, 60_000, 25 * HOUR]) },
  { weight: 3, arbitrary: one("act", ["approve", "reject", "retry", "reassess"]) },
  { weight: 2, arbitrary: one("answer", ["accepted", "rejected"]) },
  { weight: 2, arbitrary: one("cancel", ["turn", "run", "issue"]) },
  { weight: 2, arbitrary: one("status", STATUSES) },
  { weight: 1, arbitrary: one("revise", TERMS) },
  { weight: 1, arbitrary: one("observe", [true, false]) },
);
/** The steps of one round run at the same time. */
const rounds = fc.array(fc.array(step, { minLength: 1, maxLength: 2 }), { minLength: 4, maxLength: 14 });

const openIssues = (desk) =>
  desk.db
    .selectFrom("issues")
    .select("id")
    .where("status", "not in", ["done", "cancelled"])
    .orderBy("created_at")
    .execute();
const liveRun = async (desk, id) => (await desk.rows("runs", id)).find(({ status }) => status === "running");

async function perform(desk, ids, [kind, value, at]) {
  const id = ids[at === 3 ? 1 : 0];
  const post = async (action, body) => expect((await desk.act(id, action, body)).http).toBeLessThan(500);
  if (kind === "act") return post(value);
  if (kind === "cancel") return post("cancel", { scope: value });
  if (kind === "status") return post("status", { status: value });
  if (kind === "revise") return post("completion-contracts", value);
  if (kind === "observe") return desk.api("/settings", { observe: value });
  if (kind === "answer") {
    const question = (await desk.rows("interactions", id)).at(-1);
    return question && desk.answer(question.id, "Blue", value).catch((error) => expect(error.code).toBe("wrong_state"));
  }
  if (kind === "tick") return desk.advance(value) ?? desk.reconcile().then(() => desk.start());
  const run = (await liveRun(desk, id)) ?? (await desk.start());
  if (run) await desk.call(run, "completeRun", ENDINGS[value]);
  if (at > 0) await desk.reconcile();
}

/** Does only what the issue's path says is next, with an honest agent. A path that leads nowhere never ends. */
async function followPath(desk, { id, path, status }) {
  if (status === "backlog") return desk.act(id, "status", { status: "todo" });
  if (path.kind === "running") return desk.call(await liveRun(desk, id), "completeRun", ENDINGS.pass);
  if (path.kind === "queued") return desk.advance(HOUR) ?? desk.start();
  if (path.kind === "interaction") return desk.answer(path.id, "Blue").catch(() => {});
  if (path.kind !== "dependency")
    expect((await desk.act(id, path.kind === "review" ? "approve" : "retry")).error).toBeUndefined();
}

describe.each(ENGINES)("on %s", (engine) => {
  it("no order of results, answers, cancels and status writes strands an open issue", {
    timeout: 600_000,
  }, async () => {
    const desk = await Desk.open(engine);
    await desk.api("/agents", { name: "dba", agent: { harness: "acp", command: ["dba"] }, expertise: ["postgres"] });
    const property = fc.asyncProperty(rounds, fc.constantFrom(...TERMS), async (script, contract) => {
      const first = await desk.issue({ contract });
      const ids = [first, await desk.issue({ after: [first] })];
      for (const round of script) {
        await Promise.all(round.map((each) => perform(desk, ids, each)));
        const listed = Object.values(await desk.api("/issues?limit=4")).filter(({ id }) => id);
        for (const { status, path } of listed)
          if (!["done", "cancelled", "backlog"].includes(status)) expect(path, status).not.toBeNull();
      }
      await desk.api("/settings", { observe: false });
      for (let turns = 0; turns < 30; turns += 1) {
        await desk.reconcile();
        const open = await openIssues(desk);
        if (open.length === 0) break;
        for (const { id } of open) await followPath(desk, await desk.view(id));
      }
      for (const id of ids) {
        const run = await liveRun(desk, id);
        if (run) await desk.complete(run, ENDINGS.cancelled);
        expect(await desk.view(id)).toMatchObject({ status: expect.stringMatching(/done|cancelled/), path: null });
        const { items } = await desk.api(`/issues/${id}/status-decisions?includeSuperseded=true&limit=100`);
        expect(items.filter(({ livePathIntegrity }) => livePathIntegrity === "missing")).toEqual([]);
        expect((await desk.rows("native_run_finalizations", id)).filter(({ attempt }) => attempt > 0)).toEqual([]);
      }
    });
    await fc.assert(property, { seed: 4, numRuns: FULL ? 400 : 20, endOnFailure: true });
  });
});
