import { join } from "node:path";
import { expect, it } from "vitest";
import { SANDBOX } from "../support/suites.ts";
import { CHECK, FINISH, FIX, promptsOf, WarmWorld, World, writeFiles } from "../support/world.ts";

const report = (input) => ({ tool: "paperclip_finish", input: { summary: "Done.", ...input } });
const text = async (world, ...args) => (await world.bulldog(args)).stdout;

function contractFile(world, content) {
  writeFiles(world.root, { "contract.json": content });
  return join(world.root, "contract.json");
}

it("refuses a claim of ten files with none written, then takes the work through its gate and reviewer", async () => {
  const world = new World();
  const terms = {
    requiredArtifacts: [{ kind: "file", description: "One page for each digit", minimumCount: 10 }],
    governedGates: [{ kind: "qa_review" }],
  };
  const file = contractFile(world, `\ufeff${JSON.stringify(terms, null, 2).replaceAll("\n", "\r\n")}`);
  const pages = Object.fromEntries(Array.from({ length: 10 }, (_, digit) => [`${digit}.md`, "A page."]));
  const { key, ...issue } = await world.run(
    [[FINISH], [{ write: pages }, FINISH]],
    ["--contract", file, "--reviewer", "Ada L"],
  );
  expect(issue).toMatchObject({ code: 3, attempts: 2, authoritativeDecision: "governed_gate_pending" });
  expect(promptsOf(await world.events(key))).toEqual([
    expect.stringContaining("at least 10 of kind file"),
    expect.stringContaining('"file": 0 of 10 needed'),
  ]);
  expect(await text(world, "approve", key)).toMatch(/Kept in review\. A person must judge.*--as 'Ada L'/s);
  expect(await world.json(["approve", key, "--as", "Ada L"])).toMatchObject({ basis: "reviewed" });
  expect(await text(world, "show", key, "--history")).toMatch(
    /1\. Kept in progress.*reported: done.*Next to act: an agent.*Next to act: Ada L.*4\. Moved to done/s,
  );
  expect(await text(world, "activity", key)).toMatch(/issue.created.*interaction.accepted +by=Ada L/s);

  const bad = await world.bulldog(["contract", key, contractFile(world, '{\n"risk": "none"}')]);
  expect(bad).toMatchObject({ code: 2, stderr: expect.stringContaining("contract.json:2:1") });
});

it("carries a request from paperclip_finish to a person, and lets the agent correct a bad one", async () => {
  const world = new WarmWorld();
  const asking = (request) => report({ reportedWorkDisposition: "yielded", attentionRequests: [request] });
  const request = { requestedCapability: "governed_approval", summary: "May I change add.js?" };
  const { key, code } = await world.run([[asking({ ...request, urgency: "now" }), asking(request)], FIX]);
  expect(code).toBe(3);
  expect(await text(world, "requests", key)).toMatch(/May I change.*routed \(board: you\), governed action.*Expires/s);
  await world.bulldog(["approve", key]);
  expect(await world.json(["wait", key])).toMatchObject({ code: 0, attempts: 1, basis: "verified" });
  expect(promptsOf(await world.events(key))[1]).toContain('A person accepted "May I change add.js?"');
});

it("observes without applying, and reports where exit 0 would have misled", async () => {
  const world = new World();
  await world.bulldog(["settings", "set", "observe", "on"]);
  const { key, code } = await world.run([[FINISH]]);
  expect(code).toBe(3);
  expect(await text(world, "show", key)).toMatch(/Not applied: Kept in progress.*bulldog reassess/s);
  expect(await text(world, "observed")).toMatch(/done +in progress +differs.*1 of 1 decision would differ/s);
  expect(await world.json(["move", key, "backlog"])).toMatchObject({ issueStatusAfter: "backlog" });
});

it.runIf(SANDBOX)("judges a question, and a push with no change, each by its own contract", async () => {
  const world = new WarmWorld();
  expect(await world.run([[{ finish: "It subtracts." }]], ["--mode", "ask"])).toMatchObject({
    code: 0,
    basis: "claimed",
  });
  const push = { run: "git init -q --bare ~/remote.git && git push -q ~/remote.git HEAD:refs/heads/out" };
  expect(await world.run([[push, FINISH]], ["--trust"])).toMatchObject({ code: 0, attempts: 1, basis: "claimed" });
});

it("cancels a run and leaves its issue open", async () => {
  const world = new WarmWorld();
  const { key } = await world.run([[{ say: "Waiting." }, { waitFor: "never" }], FIX], [...CHECK, "--detach"]);
  await expect.poll(() => text(world, "logs", key)).toContain("Waiting.");
  expect(await world.json(["cancel", key, "--run"])).toMatchObject({
    runStatus: "cancelled",
    issueStatusAfter: "in_progress",
  });
  expect(await world.json(["retry", key])).toMatchObject({ code: 0, basis: "verified" });
});
