// The server in this process, on a real store. The test plays the runner and the person, and holds the clock.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sql } from "kysely";
import { onTestFinished, vi } from "vitest";
import { Home } from "../../src/host/home.ts";
import { stampEvent } from "../../src/protocol/draft.ts";
import { createApp } from "../../src/server/api/app.ts";
import { Changes } from "../../src/server/context.ts";
import { answerInteraction } from "../../src/server/people/answers.ts";
import { Reconciler } from "../../src/server/reconciler.ts";
import { ingest } from "../../src/server/runs/ingest.ts";
import { ensureDefaultCompany } from "../../src/store/company/companies.ts";
import { startNextRun } from "../../src/store/dispatch/dispatch.ts";
import { grantLease } from "../../src/store/fleet/runners.ts";
import { identityOf } from "../../src/store/runs/runs.ts";
import { COMMIT, emptyDatabase, sampleSpec } from "./databases.ts";

export const HOUR = 3_600_000;

export function receipt(round, status, commit = COMMIT) {
  const exitCode = status === "passed" ? 0 : 1;
  return { command: "npm test", round, commit, status, exitCode, output: "raw output", outputBytes: 10, durationMs: 1 };
}

/** Its commit is the base, so no repository is needed. */
export function proofOf(status = "passed", fields = {}) {
  const { commit = COMMIT } = fields;
  return {
    ...{ commit, changeCount: 1, changes: [{ path: "add.js", operation: "modify" }] },
    ...{ protectedPaths: [], ignoredPaths: [], changedSubmodules: [], secretPaths: [] },
    receipts: status ? [receipt("base", "failed"), receipt("result", status, commit)] : [],
    ...fields,
  };
}

/** `claims` maps each criterion that the agent calls satisfied to the references that it gives. */
export function reportOf(disposition = "done", { claims = {}, ...fields } = {}) {
  const criteria = Object.entries(claims).map(([criterionId, evidenceRefs]) => ({
    ...{ criterionId, evidenceRefs },
    status: "satisfied",
  }));
  const owner = { kind: "user", name: "you" };
  const blocker = { reasonCode: "stuck", owner, unblockAction: "Open the door", scope: "task_wide", ...fields.blocker };
  const continuation = { kind: "same_agent", summary: "Half way", idempotencyKey: "next", ...fields.continuation };
  return {
    ...{ schema: "paperclip.run_result.v1", reportedWorkDisposition: disposition, summary: `I say ${disposition}.` },
    completionClaim: { contractRevision: "1", objectiveSatisfied: true, criteria, remainingWork: [] },
    ...{ evidence: [], verification: [], attentionRequests: [], artifacts: [], ...fields },
    ...(disposition === "blocked" && { blocker }),
    ...(disposition === "yielded" && { continuation }),
  };
}

export function completionOf(result, { turn = "completed", run = "succeeded", ...fields } = {}) {
  const terminal = {
    ...{ schema: "paperclip.prp.terminal.v1", turnTerminalState: turn, runTerminalState: run },
    reportedWorkDisposition: result?.reportedWorkDisposition ?? "needs_review",
  };
  return { result, terminal, turnId: "turn-1", callerResultId: "result-1", proof: proofOf(), ...fields };
}

export const asks = (requestedCapability, summary, fields = {}) => ({ requestedCapability, summary, ...fields });

export class Desk {
  #aheadMs = 0;
  #sent = new Map();

  static async open(engine = "sqlite") {
    const desk = new Desk();
    const home = new Home(mkdtempSync(join(tmpdir(), "bulldog-desk-")));
    const now = () => performance.timeOrigin + performance.now() + desk.#aheadMs;
    const RealDate = Date;
    class LaterDate extends RealDate {
      static now = () => Math.floor(now());
      constructor(...given) {
        super(...(given.length > 0 ? given : [now()]));
      }
    }
    vi.stubGlobal("Date", LaterDate);
    onTestFinished(() => {
      vi.unstubAllGlobals();
      rmSync(home.root, { recursive: true });
    });
    Object.assign(desk, { engine, home, connect: await emptyDatabase(engine) });
    await desk.restart();
    await grantLease(desk.db, "runner", "lease");
    return desk;
  }

  /** Keeps nothing but what is stored. */
  async restart() {
    this.db = await this.connect();
    this.companyId = await ensureDefaultCompany(this.db);
    this.context = { db: this.db, home: this.home, changes: new Changes() };
    this.app = createApp({ ...this.context, companyId: this.companyId }, "token");
  }

  advance(ms) {
    this.#aheadMs += ms;
  }

  /** Returns the answer's fields, with its status code as `http`. */
  async api(path, body) {
    const headers = { host: "localhost", authorization: "Bearer token", "content-type": "application/json" };
    const response = await this.app.request(`/api${path}`, {
      headers,
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
    return { ...(await response.json()), http: response.status };
  }

  async issue(spec = {}) {
    const made = await this.api("/issues", { spec: sampleSpec(spec), variables: {} });
    if (made.http !== 201) throw new Error(made.error);
    return made.id;
  }

  view(id) {
    return this.api(`/issues/${id}`);
  }

  act(id, action, body = {}) {
    return this.api(`/issues/${id}/${action}`, body);
  }

  answer(id, text, outcome = "accepted") {
    return answerInteraction(this.context, this.companyId, id, { outcome, text });
  }

  /** A report cites its run's revision of the contract, as the runner's would. */
  async call(run, method, given) {
    const params = structuredClone(given);
    if (params.result?.completionClaim?.contractRevision === "1") {
      const { revision } =
        (await this.rows("completion_contracts", run.issue_id)).find(({ id }) => id === run.contract_id) ?? {};
      params.result.completionClaim.contractRevision = String(revision);
    }
    return (await ingest(this.context, "runner", [{ n: 1, runId: run.id, method, params }]))[0];
  }

  /** Starts the next run that is due, if any. Its `update` is what the agent is told besides the task. */
  async start() {
    const run = await startNextRun(this.db, { runnerIds: ["runner"], brief: ({ task }) => task });
    if (!run) return undefined;
    await this.call(run, "openRun", { identity: identityOf(run), backendKind: "test", sourceInstanceId: "source" });
    return { ...run, update: JSON.parse(run.message_json) };
  }

  /** Returns the event's `seq`, given that the server has added none of its own yet. */
  async emit(run, draft) {
    const seq = (this.#sent.get(run.id) ?? 0) + 1;
    this.#sent.set(run.id, seq);
    const source = { ...identityOf(run), sourceInstanceId: "source", sourceKind: "runner" };
    const { failure } = await this.call(run, "appendEvents", [
      stampEvent(source, seq, draft, new Date().toISOString()),
    ]);
    if (failure) throw new Error(failure.message);
    return seq;
  }

  /** Records a check as the runner does, and returns a reference to it. */
  async check(run, status = "passed") {
    const payload = { kind: "check", receipt: receipt("result", status) };
    return `event:${await this.emit(run, { eventType: "item.completed", itemId: "check", payload })}`;
  }

  /** Two passes, since what one sets going can leave work for the next. */
  async reconcile(context = this.context) {
    const reconciler = new Reconciler(context);
    for (let pass = 0; pass < 2; pass += 1) await reconciler.pass().then(() => reconciler.settled());
  }

  async complete(run, completion) {
    const answer = await this.call(run, "completeRun", completion);
    await this.reconcile();
    return answer;
  }

  /** Plays the next run to its decision, and returns its issue with that `run`. */
  async play(result = reportOf(), fields = {}) {
    const run = await this.start();
    await this.complete(run, completionOf(result, fields));
    return { ...(await this.view(run.issue_id)), run };
  }

  rows(table, issueId) {
    return this.db.selectFrom(table).selectAll().where("issue_id", "=", issueId).orderBy("created_at").execute();
  }

  /** Makes the database itself refuse one kind of write. Returns the repair. */
  async refuse(operation, table) {
    const trigger = `CREATE TRIGGER refusal BEFORE ${operation} ON ${table} FOR EACH ROW`;
    const run = (statement) => sql.raw(statement).execute(this.db);
    if (this.engine === "sqlite") {
      await run(`${trigger} BEGIN SELECT RAISE(ABORT, 'refused'); END`);
      return () => run("DROP TRIGGER IF EXISTS refusal");
    }
    await run("CREATE FUNCTION refusal() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE check_violation; END $$");
    await run(`${trigger} EXECUTE FUNCTION refusal()`);
    return () => run("DROP FUNCTION IF EXISTS refusal CASCADE");
  }

  /** Finalizes a run, and holds the finalizer between its assessment and its commit while `meanwhile` runs. */
  async race(run, meanwhile) {
    let isDue = true;
    const execute = async (work) => {
      const [finalization] = (await this.rows("native_run_finalizations", run.issue_id)).slice(-1);
      if (isDue && finalization.phase === "arbitrating") {
        isDue = false;
        await meanwhile();
      }
      return this.db.transaction().execute(work);
    };
    const own = (db, name) => (name === "fn" ? db.fn : (db[name]?.bind?.(db) ?? db[name]));
    const get = (db, name) => (name === "transaction" ? () => ({ execute }) : own(db, name));
    await this.reconcile({ ...this.context, db: new Proxy(this.db, { get }) });
  }
}
