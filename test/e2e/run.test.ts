import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { ENGINES, emptyPostgres } from "../support/databases.ts";
import { FULL } from "../support/suites.ts";
import { BROKEN, CHECK, FINISH, FIX, FIXED, jsonLines, promptsOf, textOf, WarmWorld, World } from "../support/world.ts";

const HANG = [{ write: { "notes.txt": "half way" } }, { say: "Waiting." }, { waitFor: "go" }];

describe("bulldog run", () => {
  it.each(ENGINES)("sends a failed check back to the same conversation and ends verified, on %s", async (engine) => {
    const world = new World(undefined, engine === "postgres" ? { BULLDOG_DATABASE_URL: await emptyPostgres() } : {});
    const used = { usage: { inputTokens: 100, outputTokens: 7 } };
    const issue = await world.run([
      [{ say: "All good already." }, used, FINISH],
      [used, ...FIX],
    ]);

    expect(issue).toMatchObject({
      code: 0,
      attempts: 2,
      basis: "verified",
      branch: `bulldog/${issue.key}`,
      usage: { inputTokens: 200, outputTokens: 14, costUsd: null },
      resolvedMode: "native",
      runStatus: "succeeded",
      reportedWorkDisposition: "done",
      finalizationPhase: "committed",
      authoritativeDecision: "completion_contract_satisfied",
      issueStatusBefore: "in_progress",
      issueStatusAfter: "done",
      statusVersionAfter: issue.statusVersionBefore + 1,
      workspaceFinalizeStatus: "succeeded",
      legacyAdapterInvocationCount: 0,
    });
    expect(issue.stderr).toContain("All good already.");
    expect(world.git("rev-parse", issue.branch)).toBe(issue.commit);
    expect(world.git("show", `${issue.branch}:add.js`)).toBe(FIXED.trim());
    expect([world.git("status", "--porcelain"), world.read("add.js")]).toEqual(["", BROKEN]);
    expect(existsSync(join(world.home, "bulldog.db"))).toBe(engine === "sqlite");

    const events = await world.events(issue.key);
    const sessions = events.filter(({ payload }) => payload.providerSessionId);
    expect(sessions.map(({ eventType }) => eventType)).toEqual(["session.started", "session.resumed"]);
    expect(sessions[1].payload.providerSessionId).toBe(sessions[0].payload.providerSessionId);
    expect(promptsOf(events)[1]).toMatch(/did not pass.*AssertionError/s);

    const log = (await world.bulldog(["events", issue.runId, "--json"])).stdout;
    expect(jsonLines(log).map(({ seq }) => seq)).toEqual(
      Array.from({ length: issue.nativeEventCount }, (_, at) => at + 1),
    );
    expect(await world.json(["replay", "-"], { input: log })).toMatchObject({
      integrity: "complete",
      identity: { runId: issue.runId },
      terminal: { runTerminalState: "succeeded" },
    });
  });

  it("runs the demo, labelled as scripted, in plain lines", async () => {
    const world = new World();
    const { code, stdout, stderr } = await world.bulldog(["demo"], { env: { TMPDIR: world.root } });
    expect(code).toBe(0);
    expect(stderr).toMatch(/scripted.*failed on the result.*Sending it back.*passed on the result/s);
    expect(stdout).toMatch(/Verdict +done, verified.*Claim.*Evidence.*bulldog merge/s);
    expect(stdout + stderr).not.toContain("\u001b");
  });

  it("stops when attempts run out, and retry grants fresh ones", async () => {
    const world = new WarmWorld();
    const issue = await world.run([[FINISH], [FINISH], FIX], [...CHECK, "--attempts", "2"]);
    expect(issue).toMatchObject({
      code: 1,
      attempts: 2,
      basis: null,
      authoritativeDecision: "prior_status_preserved_no_live_path",
    });
    expect((await world.bulldog(["show", issue.key])).stdout).toContain(`bulldog retry ${issue.key}`);
    expect((await world.bulldog(["approve", issue.key])).code).toBe(2);
    expect(await world.json(["retry", issue.key])).toMatchObject({ code: 0, attempts: 3, basis: "verified" });
  });

  it("holds work for review, takes a rejection back to the agent, and ends on approval", async () => {
    const world = new WarmWorld();
    const issue = await world.run([FIX, [{ write: { "NOTES.md": "Adds." } }, FINISH]], [...CHECK, "--review"]);
    expect(issue).toMatchObject({ code: 3, issueStatusAfter: "in_review" });
    expect((await world.bulldog(["merge", issue.key])).code).toBe(2);
    expect(await world.json(["reject", issue.key, "Write it down"])).toMatchObject({ code: 3, attempts: 2 });
    expect(promptsOf(await world.events(issue.key))[1]).toContain("Write it down");
    expect(await world.json(["approve", issue.key])).toMatchObject({
      code: 0,
      issueStatusAfter: "done",
      basis: "reviewed",
    });
    expect((await world.bulldog(["diff", issue.key])).stdout).toMatch(
      /NOTES.md.*\+export const add = \(a, b\) => a \+ b/s,
    );
  });

  it("needs a review without a check, unless the agent is trusted", async () => {
    const world = new WarmWorld();
    expect(await world.run([FIX], [])).toMatchObject({ code: 3, holds: ["no_checks"] });
    expect(await world.run([FIX], ["--trust"])).toMatchObject({ code: 0, basis: "claimed" });
    expect(await world.run([[FINISH]], [...CHECK, "--trust", "--attempts", "1"])).toMatchObject({ code: 1 });
  });

  it("parks a blocked issue until a person answers", async () => {
    const world = new WarmWorld();
    const block = {
      tool: "paperclip_block",
      input: { summary: "Stuck", blocker: { unblockAction: "Say which operator" } },
    };
    const issue = await world.run([[block], FIX]);
    expect(issue).toMatchObject({ code: 3, issueStatusAfter: "blocked" });
    expect((await world.bulldog(["show", issue.key])).stdout).toContain("Say which operator");
    expect(await world.json(["retry", issue.key, "Use plus"])).toMatchObject({ code: 0, basis: "verified" });
  });

  it("goes on after a yield without using an attempt", async () => {
    const yielded = { tool: "paperclip_finish", input: { summary: "Half way", reportedWorkDisposition: "yielded" } };
    expect(await new WarmWorld().run([[yielded], FIX])).toMatchObject({ code: 0, attempts: 1 });
  });

  it("reminds a silent agent once, then checks anyway and holds the work", async () => {
    const world = new WarmWorld();
    const issue = await world.run([[{ write: { "add.js": FIXED } }]]);
    expect(issue).toMatchObject({ code: 3, holds: ["no_report"], nativeResultId: null });
    expect(promptsOf(await world.events(issue.key))).toHaveLength(2);
  });

  it("offers its tools on stdio to an agent that takes no HTTP server", async () => {
    expect(await new WarmWorld().run({ turns: [FIX], stdioTools: true })).toMatchObject({ code: 0, basis: "verified" });
  });

  it("cancels on Ctrl-C and keeps the work", async () => {
    const world = new WarmWorld();
    const command = world.start(["run", "Task", ...world.agent([HANG]), ...CHECK, "--json"]);
    await expect.poll(() => command.stderr).toContain("Waiting.");
    command.child.kill("SIGINT");
    const { code, stdout } = await command.ended;
    expect([code, JSON.parse(stdout).issueStatusAfter]).toEqual([130, "cancelled"]);
    expect(world.git("show", `${JSON.parse(stdout).branch}:notes.txt`)).toBe("half way");
  });

  it("carries on when its terminal closes", async () => {
    const world = new World();
    const command = world.start(["run", "Task", ...world.agent([[...HANG, ...FIX]]), ...CHECK]);
    await expect.poll(() => command.stderr).toContain("Waiting.");
    command.child.kill("SIGHUP");
    await command.ended;
    const { 0: issue } = await world.json(["ls"]);
    writeFileSync(world.checkout(issue.id, "go"), "");
    expect(await world.json(["wait", issue.key])).toMatchObject({ code: 0, basis: "verified" });
  });

  it("resumes open work after a stop, and says so", async () => {
    const world = new World();
    const { key } = await world.run([HANG, FIX], [...CHECK, "--detach"]);
    await expect.poll(async () => textOf(await world.events(key))).toContain("Waiting.");
    await world.bulldog(["stop"]);
    const issue = await world.json(["wait", key]);
    expect(issue).toMatchObject({ code: 0, attempts: 1, stderr: expect.stringContaining("resuming 1 open issue") });
    expect(world.git("show", `${issue.branch}:notes.txt`)).toBe("half way");
  });

  it("ends a run at its timeout, and one that passes its tokens", async () => {
    const world = new WarmWorld();
    expect(await world.run([HANG], [...CHECK, "--timeout", "500ms"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("--timeout"),
    });
    const spent = await world.run(
      [[{ usage: { inputTokens: 2000, outputTokens: 1 } }], FIX],
      [...CHECK, "--max-tokens", "1k"],
    );
    expect(spent).toMatchObject({ code: 1, stderr: expect.stringContaining("--max-tokens") });
  });

  it.runIf(FULL)("checks the base although the harness says nothing", async () => {
    const issue = await new WarmWorld().run([[{ waitFor: "never" }]], ["--check", "no-such-tool --all"]);
    expect(issue).toMatchObject({ code: 1, stderr: expect.stringContaining("needs no-such-tool") });
  });

  it("stops early when a check's program is not on PATH", async () => {
    const issue = await new WarmWorld().run([HANG], ["--check", "no-such-tool --all"]);
    expect(issue).toMatchObject({ code: 1, attempts: 1, stderr: expect.stringContaining("needs no-such-tool") });
  });

  it("gives concurrent cold starts one server, which keeps its port", async () => {
    const world = new World();
    const statuses = await Promise.all([1, 2, 3, 4].map(() => world.json(["status"])));
    expect(new Set(statuses.map(({ serverPid }) => serverPid)).size).toBe(1);
    await world.bulldog(["stop"]);
    expect((await world.json(["status"])).url).toBe(statuses[0].url);
  });

  it("exits when idle, but not while a run is under way", async () => {
    const world = new World(undefined, { BULLDOG_IDLE_SECONDS: "1" });
    const { key, issueId } = await world.run([[{ run: "sleep 3" }, ...FIX]], [...CHECK, "--detach"]);
    const { serverPid } = await world.json(["status"]);
    await expect.poll(() => existsSync(`/proc/${serverPid}/fd/1`)).toBe(false);
    expect(world.git("show", `bulldog/${key}:add.js`)).toBe(FIXED.trim());
    expect(existsSync(join(world.home, "variables", `${issueId}.json`))).toBe(false);
  });
});
