// The adapter inside the published Paperclip. Only the agent is scripted.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, openSync, readFileSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, it, onTestFailed, vi } from "vitest";
import { PACKAGE_ROOT } from "../../src/host/install.ts";
import { HARNESSES, PAPERCLIP, POSTGRES } from "../support/suites.ts";
import { FINISH, FIX, FIXED, promptsOf, World } from "../support/world.ts";
import { ANSWERS, ASK, configFor, WRONG } from "./support.ts";

const until = (check) => vi.waitFor(check, { timeout: 150_000, interval: 250 });

async function query(url, statement) {
  const client = new pg.Client(url);
  await client.connect();
  await client.query(statement).finally(() => client.end());
}

describe.runIf(PAPERCLIP)("in the published Paperclip", { timeout: 600_000 }, () => {
  let [root, env, server, companyId] = [];

  async function api(path, body, method = body ? "POST" : "GET") {
    const request = { method, headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
    const response = await fetch(`http://127.0.0.1:${env.PORT}/api${path}`, request);
    if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
    return response.json();
  }

  async function start(...args) {
    const log = openSync(join(root, "log"), "a");
    server = spawn("paperclipai", args, { cwd: root, env, stdio: ["ignore", log, log], detached: true });
    await until(async () => expect(server.exitCode ?? (await api("/health")).status).toBeOneOf(["ok", 0, 1]));
    expect(server.exitCode, readFileSync(join(root, "log"), "utf8").slice(-3000)).toBeNull();
  }

  async function kill() {
    process.kill(-server.pid, "SIGKILL");
    await once(server, "exit");
  }

  beforeAll(async () => {
    root = realpathSync(mkdtempSync(join(tmpdir(), "bulldog-paperclip-")));
    await query(POSTGRES, "CREATE DATABASE paperclip");
    const probe = createServer();
    await once(probe.listen(0, "127.0.0.1"), "listening");
    const node = dirname(realpathSync(join(HARNESSES, "node_modules/.bin/node")));
    env = {
      ...{ HOME: root, PATH: `${node}:${PAPERCLIP}/node_modules/.bin:/usr/bin:/bin`, npm_config_prefix: root },
      ...{ DATABASE_URL: POSTGRES.replace(/\w+$/, "paperclip"), HOST: "127.0.0.1", PORT: `${probe.address().port}` },
      ...{ PAPERCLIP_TELEMETRY_DISABLED: "1", PAPERCLIP_UPDATE_CHECK: "0", PAPERCLIP_ANNOUNCEMENTS_ENABLED: "false" },
      ...{ PAPERCLIP_NO_BROWSER: "1", PAPERCLIP_MIGRATION_AUTO_APPLY: "true", DO_NOT_TRACK: "1" },
    };
    probe.close();
    await start("onboard", "--yes", "--no-install-service");
    companyId = (await api("/companies", { name: "Throwaway" })).id;

    mkdirSync(join(root, "lib/node_modules"), { recursive: true });
    symlinkSync(PACKAGE_ROOT, join(root, "lib/node_modules/bulldog-runner"));
    const [install] = /^paperclipai adapter install .*/m.exec(
      readFileSync(join(PACKAGE_ROOT, "docs/paperclip.md"), "utf8"),
    );
    await promisify(execFile)("sh", ["-c", install], { cwd: root, env });
  }, 600_000);

  afterAll(async () => {
    if (server?.exitCode === null) await kill();
    rmSync(root, { recursive: true, force: true });
  });

  /** Assigns a new issue to a new agent. */
  async function assign(script, flags, { inProject, ...fields } = {}) {
    const world = new World();
    const agent = { name: crypto.randomUUID(), adapterType: "bulldog", adapterConfig: configFor(world, script, flags) };
    const project = { name: agent.name, workspace: { name: "main", cwd: world.repo } };
    const projectId = inProject ? (await api(`/companies/${companyId}/projects`, project)).id : undefined;
    if (inProject) delete agent.adapterConfig.cwd;
    const assigneeAgentId = (await api(`/companies/${companyId}/agents`, agent)).id;
    const issue = { title: "Make add add", description: "It subtracts.", status: "todo", allowDuplicate: true };
    const at = `/issues/${(await api(`/companies/${companyId}/issues`, { ...issue, ...fields, assigneeAgentId, projectId })).id}`;
    const runs = async () =>
      Promise.all((await api(`${at}/runs`)).reverse().map(({ runId }) => api(`/heartbeat-runs/${runId}`)));
    const logOf = async ({ id }) => (await api(`/heartbeat-runs/${id}/log`)).content;
    onTestFailed(async () =>
      console.log(
        (await runs()).map((run) => [run.status, run.error, run.contextSnapshot.wakeReason]),
        await api(`${at}/comments`),
      ),
    );
    return {
      ...{ world, at, runs, logOf },
      /** Waits for the issue's status and those of its runs, and returns the runs. */
      reaches: (status, ...states) =>
        until(async () => {
          const [now, all] = [await api(at), await runs()];
          expect([now.status, ...all.map((run) => run.status)]).toEqual([status, ...states]);
          return all;
        }),
      shows: (text) => until(async () => expect(await logOf((await runs()).at(-1))).toContain(text)),
      comments: async () => (await api(`${at}/comments`)).map(({ body }) => body).join("\n"),
      async answer(answers) {
        const { id } = (await api(`${at}/interactions`)).find(({ status }) => status === "pending");
        await api(`${at}/interactions/${id}/respond`, { answers });
      },
      /** Bulldog's one issue. */
      async work() {
        const issues = JSON.parse((await world.bulldog(["ls", "--json"])).stdout);
        expect(issues).toHaveLength(1);
        return {
          ...(await world.json(["show", issues[0].key])),
          prompts: promptsOf(await world.events(issues[0].key)).join("\n"),
        };
      },
    };
  }

  it("shows its settings, and tests the machine", async () => {
    expect((await api("/adapters/bulldog/config-schema")).fields.map(({ key }) => key)).toContain("checks");
    const adapterConfig = configFor(new World(), []);
    const { checks } = await api(`/companies/${companyId}/adapters/bulldog/test-environment`, { adapterConfig });
    expect(checks).toContainEqual(
      expect.objectContaining({ code: "bulldog_doctor", detail: expect.stringMatching(/git +ok/) }),
    );
  });

  it("is done after a repair, with the log, the usage and the evidence", async () => {
    const spy = { run: "env; cat /proc/*/environ" };
    const { world, reaches, comments, logOf, work } = await assign(
      [
        [spy, { usage: { inputTokens: 700, outputTokens: 30 } }, ...WRONG],
        [{ say: "Second try." }, ...FIX],
      ],
      [],
      { inProject: true },
    );
    const [run] = await reaches("done", "succeeded");
    expect(await comments()).toMatch(
      /Bulldog: done, verified.*failed before the work.*passed on the result.*2 attempts/s,
    );
    expect(await logOf(run)).toContain("Second try.");
    expect(run.usageJson).toMatchObject({ inputTokens: 700, outputTokens: 30 });
    const { key, branch } = await work();
    expect(`${world.git("show", `${branch}:add.js`)}\n`).toBe(FIXED);
    const seen = JSON.stringify(await world.events(key));
    expect(seen).toContain("PATH=");
    expect(seen).not.toMatch(/PAPERCLIP_|DATABASE_URL|eyJ/);
  });

  it("refuses a false claim, and takes a comment as a follow-up", async () => {
    const { at, reaches, comments, work } = await assign([WRONG, FIX], ["--attempts", "1"]);
    await reaches("blocked", "succeeded");
    expect(await comments()).toMatch(/Bulldog: stopped.*The agent reported done.*failed on the result/s);
    await api(`${at}/comments`, { body: "Use a plus sign." });
    await reaches("done", "succeeded", "succeeded");
    expect((await work()).prompts).toContain("Use a plus sign.");
  });

  it("relays a cancel, keeps the work, and goes on after a comment", async () => {
    const { world, at, reaches, runs, shows, work } = await assign([
      [FIX[0], { say: "Half way.\n" }, { waitFor: "never" }],
      FIX,
    ]);
    await shows("Half way.");
    const cancelled = await api(`/heartbeat-runs/${(await runs())[0].id}/cancel`, {});
    expect(cancelled).toMatchObject({
      status: "cancelled",
      resultJson: { executionCancellation: { state: "acknowledged" } },
    });
    const { issueStatusAfter, branch } = await work();
    expect(issueStatusAfter).toBe("cancelled");
    expect(`${world.git("show", `${branch}:add.js`)}\n`).toBe(FIXED);
    await api(`${at}/comments`, { body: "Go on." });
    await reaches("done", "cancelled", "succeeded");
  });

  it("relays a question and its answer, and then a review", async () => {
    const { reaches, answer, work } = await assign([[ASK], FIX], ["--review"]);
    await reaches("in_review", "succeeded");
    await answer(ANSWERS);
    await reaches("in_review", "succeeded", "succeeded");
    expect((await work()).prompts).toMatch(/Answer: Plus.*Answer: Because it adds/s);
    await answer([{ questionId: "verdict", optionIds: ["yes"] }]);
    await reaches("done", "succeeded", "succeeded", "succeeded");
  });

  it("passes on a comment that came during a run", async () => {
    const { world, at, shows, reaches, work } = await assign([
      [FIX[0], { say: "Half way.\n" }, { waitFor: "go" }, FINISH],
      FIX,
    ]);
    await shows("Half way.");
    await api(`${at}/comments`, { body: "One more thing." });
    mkdirSync(world.checkout((await work()).issueId, "go"));
    await reaches("done", "succeeded", "succeeded");
    expect((await work()).prompts).toContain("One more thing.");
  });

  it("leaves another's issue alone when it is mentioned there or made its reviewer", async () => {
    const world = new World();
    const agent = { name: "Bystander", adapterType: "bulldog", adapterConfig: configFor(world, [FIX]) };
    const agentId = (await api(`/companies/${companyId}/agents`, agent)).id;
    const stages = [{ type: "review", participants: [{ type: "agent", agentId }] }];
    const reviewed = await assign([FIX], [], { executionPolicy: { stages } });
    await until(async () => expect(await reviewed.comments()).toMatch(/done, verified/));
    await until(async () => expect(await reviewed.comments()).toContain("does not review"));
    expect((await api(reviewed.at)).status).not.toBe("done");
    const { id } = await api(`/companies/${companyId}/issues`, { title: "Nobody's", status: "todo" });
    await api(`/issues/${id}/comments`, { body: `What do you think, [@Bystander](agent://${agentId})?` });
    await until(async () => expect(JSON.stringify(await api(`/issues/${id}/comments`))).toContain("assigned to it"));
    expect(existsSync(world.home)).toBe(false);
  });

  it("passes on the changes that a reviewing agent asks for", async () => {
    const review = `
      const { PAPERCLIP_API_URL: url, PAPERCLIP_API_KEY: key, PAPERCLIP_RUN_ID: run } = process.env;
      const headers = { authorization: "Bearer " + key, "x-paperclip-run-id": run, "content-type": "application/json" };
      const call = (path, init) => fetch(url + "/api" + path, { headers, ...init }).then((answer) => answer.json());
      const at = "/issues/" + (await call("/heartbeat-runs/" + run)).contextSnapshot.issueId;
      const isFirst = !(await call(at)).executionState.lastDecisionOutcome;
      const verdict = isFirst ? { status: "in_progress", comment: "Name the sum." } : { status: "done", comment: "Good." };
      console.log(await call(at, { method: "PATCH", body: JSON.stringify(verdict) }));`;
    const adapterConfig = { command: process.execPath, args: ["--input-type=module", "--eval", review] };
    const reviewer = { name: "Reviewer", adapterType: "process", adapterConfig };
    const agentId = (await api(`/companies/${companyId}/agents`, reviewer)).id;
    const stages = [{ type: "review", participants: [{ type: "agent", agentId }] }];
    const usage = { inputTokens: 700, outputTokens: 30 };
    const { at, runs, work } = await assign([[{ usage }, ...FIX], FIX], [], { executionPolicy: { stages } });
    await until(async () => expect((await api(at)).status).toBe("done"));
    expect((await work()).prompts).toContain("Name the sum.");
    expect((await runs())[0]).toMatchObject({ status: "cancelled", usageJson: usage });
  });

  it("names a wrong setting in the failed run", async () => {
    const { runs } = await assign([FIX], ["--attempts", "many"]);
    await until(async () =>
      expect((await runs())[0]).toMatchObject({ status: "failed", error: expect.stringContaining("--attempts") }),
    );
  });

  it("finishes the work while Paperclip is dead, and attaches to it afterwards", async () => {
    const { world, at, shows, runs, work } = await assign([
      [FIX[0], { say: "Half way.\n" }, { waitFor: "go" }, FINISH],
    ]);
    await shows("Half way.");
    await kill();
    const { key, issueId } = await work();
    mkdirSync(world.checkout(issueId, "go"));
    expect(await world.json(["wait", key])).toMatchObject({ basis: "verified" });
    // Paperclip gives up on a run once the dead server's lease on it has expired.
    await query(env.DATABASE_URL, "UPDATE heartbeat_runs SET controller_lease_expires_at = now()");
    await start("run");
    const { recoveryActionId } = await until(async () => {
      const { executionBlocker } = await api(at);
      expect(executionBlocker).toBeTruthy();
      return executionBlocker;
    });
    const executionReconciliation = {
      runId: (await runs())[0].id,
      providerStopped: true,
      actionOutcome: "not_performed",
      outcomeEvidence: "Bulldog kept the work, and a new run attaches to it.",
    };
    await api(`${at}/recovery-actions/resolve`, {
      actionId: recoveryActionId,
      outcome: "restored",
      sourceIssueStatus: "todo",
      executionReconciliation,
    });
    await until(async () => expect((await api(at)).status).toBe("done"));
    expect(await work()).toMatchObject({ key, attempts: 1 });
  });
});
