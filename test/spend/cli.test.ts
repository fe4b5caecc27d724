import { existsSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { BulldogClient } from "../../src/client/client.ts";
import { SANDBOX } from "../support/suites.ts";
import { CHECK, FINISH, FIX, FIXED, PROJECT, promptsOf, textOf, World } from "../support/world.ts";

const CONFINEMENT = SANDBOX ? [] : ["--sandbox", "off"];
const TOOL = `#!/bin/sh
cat > task.txt
echo '{"nativeFinalization": {"reportedWorkDisposition": "done"}}'
echo "the key is $TOKEN" >&2
grep -q crash task.txt && exit 7
grep -q "try adding" task.txt && printf '%s' '${FIXED}' > add.js
exit 0
`;
const costs = (amount) => ({
  update: { sessionUpdate: "usage_update", used: 1, size: 9, cost: { amount, currency: "USD" } },
});
const quota = (seconds) => ({
  fail: { code: -32003, message: "Slow down", data: { rateLimit: { resetsAt: Date.now() / 1000 + seconds } } },
});
const NEVER = { waitFor: "never" };

async function save(world, name, script, ...flags) {
  const saved = await world.json(["agent", "add", name, ...world.agent(script).slice(0, 4), ...flags]);
  expect(saved).toMatchObject({ code: 0, name });
  return ["--agent", name, ...CONFINEMENT];
}

describe("one-shot mode", () => {
  test("logs a command's output, shows its receipts and leaves the verdict to a person", async () => {
    const world = new World({ ...PROJECT, "tool.sh": TOOL }, { TOKEN: "canary-0123456789" });
    const flags = ["--agent", "process", "--command", "./tool.sh", "--secret", "TOKEN", ...CHECK, ...CONFINEMENT];
    const first = await world.json(["run", "Make add add", ...flags, "--trust"]);
    expect(first).toMatchObject({
      code: 3,
      resolvedMode: "legacy",
      runStatus: "succeeded",
      issueStatusAfter: "in_review",
      decisionId: null,
      nativeResultId: null,
      nativeEventCount: 0,
      usage: { costUsd: null },
    });
    expect(world.git("show", `${first.branch}:task.txt`)).toBe("Make add add");
    expect(first.stderr).toContain("the key is");
    expect(first.stderr).not.toContain("canary");

    const second = await world.bulldog(["reject", first.key, "try adding"]);
    expect(second).toMatchObject({ code: 3, stdout: expect.stringMatching(/in review[\s\S]*failed[\s\S]*passed/) });
    const approved = await world.json(["approve", first.key]);
    expect(approved).toMatchObject({ issueStatusAfter: "done", basis: "reviewed", legacyAdapterInvocationCount: 2 });

    await world.bulldog(["agent", "add", "loud", "--agent", "process", "--command", `sh -c "echo 'a ! b' add.js"`]);
    const loud = await world.json(["run", "Shout", "--agent", "loud", ...CONFINEMENT]);
    expect(loud.stderr).toContain("a ! b add.js");

    const crashed = await world.bulldog(["run", "crash", ...flags]);
    expect(crashed).toMatchObject({ code: 1, stdout: expect.stringMatching(/exited with code 7[\s\S]*task\.txt/) });
  });

  test("the kill switch lets a native run finish, and sends new ones to the one-shot command", async () => {
    const world = new World();
    const flags = await save(world, "both", [[{ waitFor: "go" }, ...FIX]], "--one-shot", "sh -c 'echo stood in'");
    const native = await world.json(["run", "Fix", ...flags, ...CHECK, "--detach"]);
    await expect.poll(() => existsSync(world.checkout(native.issueId, "add.js"))).toBe(true);
    expect(await world.json(["settings", "set", "native", "off"])).toMatchObject({ native: false });

    const later = await world.json(["run", "Fix", ...flags]);
    expect(later).toMatchObject({ code: 3, resolvedMode: "legacy" });
    expect(textOf(await world.events(later.key))).toBe("stood in\n");
    const refused = await world.run([FIX]);
    expect(refused).toMatchObject({ code: 2, issues: [{ code: "paperclip_runner_rollout_disabled" }] });
    writeFileSync(world.checkout(native.issueId, "go"), "");
    expect(await world.json(["wait", native.key])).toMatchObject({
      code: 0,
      resolvedMode: "native",
      basis: "verified",
    });
  });
});

describe("spend", () => {
  test("cost, time and a shared budget each stop a turn that would never end", async () => {
    const world = new World();
    const [money, time, blind] = await Promise.all([
      world.run([[{ write: { "half.txt": "half" } }, costs(0.004), costs(0.011), NEVER]], ["--max-cost", "0.01"]),
      world.run([[NEVER]], ["--max-time", "1s"]),
      world.run([[FINISH], FIX], [...CHECK, "--max-cost", "1"]),
    ]);
    expect(money).toMatchObject({ code: 1, runStatus: "failed", usage: { costUsd: 0.011 } });
    expect(world.git("show", `${money.branch}:half.txt`)).toBe("half");
    const client = new BulldogClient(await world.server());
    expect((await client.getIssue(money.key)).path.reason).toContain("--max-cost");
    expect((await client.getIssue(time.key)).path.reason).toContain("--max-time");

    expect(blind).toMatchObject({ code: 1, attempts: 1 });
    expect((await client.getIssue(blind.key)).path.delay.reason).toContain("reported no cost");

    const flags = await save(world, "thrifty", [[costs(2), NEVER], FIX], "--daily-cost", "1");
    const stopped = await world.bulldog(["run", "Fix", ...flags, ...CHECK, "--attempts", "1"]);
    expect(stopped).toMatchObject({ code: 1, stdout: expect.stringContaining("agent set thrifty --daily-cost") });
    const { id } = await client.getAgent("thrifty");
    expect(await world.json(["agent", "set", "thrifty", "--daily-cost", "none"])).toMatchObject({ id });
    expect(await world.json(["wait", stopped.stdout.split(" ")[0]])).toMatchObject({ code: 0, attempts: 1 });
    expect((await world.bulldog(["usage"])).stdout).toMatch(/thrifty +native +2 +0 +at least \$2\.00/);
  });

  test("a quota error waits for its reset or moves to the fallback, and a login error says what to do", async () => {
    const world = new World();
    const spent = await save(world, "spent", [[{ say: "I have begun." }, quota(3600)]]);
    await save(world, "spare", [FIX]);
    const moved = await world.json(["run", "Make add add", ...spent, "--fallback", "spare", ...CHECK]);
    expect(moved).toMatchObject({ code: 0, attempts: 1, basis: "verified" });
    expect(promptsOf(await world.events(moved.key))[1]).toMatch(
      /Make add add[\s\S]*I have begun[\s\S]*ran out of quota/,
    );

    const parked = world.start(["run", "Wait", ...spent]);
    await expect.poll(() => parked.stderr).toMatch(/is out of quota\. Slow down.*\nWaiting until /);
    expect((await world.bulldog(["ls"])).stdout).toContain("queued (out of quota)");

    const locked = await world.bulldog([
      "run",
      "Fix",
      ...world.agent([[{ fail: { code: -32000, message: "No" } }], FIX]),
      ...CHECK,
    ]);
    const key = locked.stdout.split(" ")[0];
    expect(locked).toMatchObject({ code: 3, stdout: expect.stringMatching(`Log in with[^]*bulldog retry ${key}`) });
    expect(await world.json(["retry", key])).toMatchObject({ code: 0, attempts: 1 });
    expect(parked.child.exitCode).toBeNull();
  });

  test("bad settings, agents and limits are refused by name, and a pause outlasts a killed server", async () => {
    const world = new World();
    const acp = world.agent([[FINISH]]).slice(0, 4);
    await save(world, "night", [[FINISH]]);
    const cases = [
      [["settings", "set", "concurrency", "0"], "concurrency: Expected a whole number"],
      [["settings", "set", "dailyTime", "90"], "dailyTime: Expected a duration"],
      [["settings", "set", "colour", "red"], 'There is no setting "colour"'],
      [["agent", "add", "night", ...acp], 'already an agent "night"'],
      [["agent", "add", "codex"], '"codex" is a harness'],
      [["run", "Fix", "--agent", "nigth"], "night"],
      [["run", "Fix", "--agent", "codex", "--command", "true", "--max-cost", "1"], "codex reports no cost"],
    ];
    const results = await Promise.all(
      cases.map(([args]) => world.bulldog([...args, ...(args[0] === "run" ? CONFINEMENT : [])])),
    );
    expect(results).toMatchObject(cases.map(([, text]) => ({ code: 2, stderr: expect.stringContaining(text) })));

    await world.bulldog(["settings", "set", "daily-tokens", "2.5M"]);
    await world.bulldog(["agent", "pause", "night"]);
    const { key } = await world.json(["run", "Fix", "--agent", "night", "--trust", "--detach", ...CONFINEMENT]);
    process.kill((await world.json(["status"])).serverPid, "SIGKILL");
    const waiting = world.start(["wait", key]);
    await expect.poll(() => waiting.stderr).toContain("The agent night is paused.");
    expect(await world.json(["show", key])).toMatchObject({ runId: null });
    await world.bulldog(["agent", "resume", "night"]);
    expect((await waiting.ended).code).toBe(0);
    expect(await world.json(["settings"])).toMatchObject({ dailyTokens: 2_500_000, concurrency: 4, native: true });
  });
});
