// The server's own parts on a real database, with the test in the runner's place.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { Home } from "../../src/host/home.ts";
import { agentProfile } from "../../src/protocol/agents.ts";
import { stampEvent } from "../../src/protocol/draft.ts";
import { failedCompletion } from "../../src/protocol/port.ts";
import { UsageMeter } from "../../src/runner/usage-meter.ts";
import { Changes } from "../../src/server/context.ts";
import { openIssues } from "../../src/server/issues/open-issue.ts";
import { act } from "../../src/server/people/actions.ts";
import { Reconciler } from "../../src/server/reconciler.ts";
import { Warden } from "../../src/server/runs/warden.ts";
import { addAgent } from "../../src/store/company/agents.ts";
import { ensureDefaultCompany } from "../../src/store/company/companies.ts";
import { writeSettings } from "../../src/store/company/settings.ts";
import { startNextRun } from "../../src/store/dispatch/dispatch.ts";
import { noteDelays } from "../../src/store/dispatch/queue.ts";
import { grantLease } from "../../src/store/fleet/runners.ts";
import { loadIssueView } from "../../src/store/issues/views.ts";
import { createStorePort } from "../../src/store/runs/port.ts";
import { identityOf } from "../../src/store/runs/runs.ts";
import { emptyDatabase, sampleSpec } from "../support/databases.ts";

const NOON = Date.parse("2027-03-01T12:00:00.000Z");
export const agentOn = (account, more = {}) => ({ harness: "acp", command: [account], account, ...more });

export const EXITED_ZERO = {
  result: null,
  terminal: {
    schema: "paperclip.prp.terminal.v1",
    turnTerminalState: "completed",
    runTerminalState: "succeeded",
    reportedWorkDisposition: "needs_review",
  },
};

export class Office {
  #seq = new Map();

  /** The clock stands at noon until a test moves it. */
  static async open(engine) {
    vi.useFakeTimers({ toFake: ["Date"], now: NOON });
    const root = mkdtempSync(join(tmpdir(), "bulldog-spend-"));
    onTestFinished(() => {
      vi.useRealTimers();
      rmSync(root, { recursive: true });
    });
    const office = Object.assign(new Office(), { home: new Home(root).create(), changes: new Changes() });
    office.connect = await emptyDatabase(engine);
    await office.restart();
    office.companyId = await ensureDefaultCompany(office.db);
    await grantLease(office.db, "runner", "lease");
    return office;
  }

  async restart() {
    this.db = await this.connect();
    this.warden = new Warden(this.db);
  }

  pass(ms) {
    vi.setSystemTime(Date.now() + ms);
  }

  set(change) {
    return writeSettings(this.db, this.companyId, change);
  }

  async save(name, limits = {}, agent = agentOn(name)) {
    return (await addAgent(this.db, this.companyId, agentProfile.parse({ name, agent, limits }))).agent;
  }

  async issue(spec = {}) {
    this.pass(1);
    return (await openIssues(this, this.companyId, [{ spec: sampleSpec(spec), variables: {} }]))[0];
  }

  act(id, action, request = {}) {
    return act(this, this.companyId, id, action, request);
  }

  view(id) {
    return loadIssueView(this.db, this.companyId, id);
  }

  async delay(id) {
    return (await this.view(id)).path?.delay;
  }

  /** Starts all that the gate lets through. Each run comes with the `input` that its runner is sent. */
  async dispatch() {
    const runs = [];
    for (;;) {
      this.pass(1);
      const run = await startNextRun(this.db, { runnerIds: ["runner"], brief: ({ task }) => task });
      if (!run) break;
      runs.push({ ...run, input: (await this.commands(run, "run.prepare"))[0] });
    }
    await noteDelays(this.db);
    return runs;
  }

  async commands(run, type) {
    const sent = this.db.selectFrom("commands").selectAll().where("run_id", "=", run.id).where("type", "=", type);
    return (await sent.execute()).map(({ payload_json }) => JSON.parse(payload_json));
  }

  /** Lets time pass, then returns what the run has been told to stop for. */
  async stops(run, ms = 250) {
    this.pass(ms);
    await this.warden.round(["runner"]);
    return (await this.commands(run, "turn.stop")).map(({ code }) => code);
  }

  port(run) {
    return createStorePort(this.db, { runId: run.id, runnerId: "runner" });
  }

  async emit(run, eventType, payload) {
    const identity = identityOf(run);
    const seq = (this.#seq.get(run.id) ?? 0) + 1;
    this.#seq.set(run.id, seq);
    await this.port(run).openRun({ identity, backendKind: "test", sourceInstanceId: "source" });
    const source = { ...identity, sourceInstanceId: "source", sourceKind: "runner" };
    await this.port(run).appendEvent(stampEvent(source, seq, { eventType, payload }, new Date().toISOString()));
  }

  /** Reports samples as a runner's meter would. */
  async use(run, ...samples) {
    const meter = new UsageMeter(run.input.session.conversation?.used ?? null);
    for (const sample of samples) meter.add({ scope: "delta", ...sample });
    const usage = { provider: "test", model: null, cumulative: meter.cumulative, runDelta: meter.run };
    await this.emit(run, "usage.reported", { usage, costKnown: meter.costKnown });
  }

  async complete(run, completion) {
    await this.port(run).completeRun(completion);
    await this.reconcile();
  }

  async reconcile() {
    const reconciler = new Reconciler(this);
    await reconciler.pass();
    await reconciler.settled();
  }

  fail(run, code, more = {}) {
    return this.complete(run, failedCompletion({ code, message: `It met ${code}.`, ...more }));
  }
}
