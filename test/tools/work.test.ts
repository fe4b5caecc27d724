import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { detach, pause } from "../crash/support.ts";
import { FULL, SANDBOX } from "../support/suites.ts";
import { CHECK, FINISH, FIX, FIXED, promptsOf, WarmWorld, World } from "../support/world.ts";

const outputsOf = (events) =>
  events.filter(({ eventType }) => eventType === "tool.execution.completed").map(({ payload }) => payload.output);

describe("work that builds on other work", () => {
  it("starts a child from its parent's files, merges it back, and gives a conflict to the parent's agent, through a crash", async () => {
    const world = new World();
    for (const name of ["left", "right"]) {
      const steps = [{ run: `cp draft.txt ${name}.txt; echo ${name} > shared.txt` }, { finish: `I did ${name}.` }];
      const flags = world.agent([steps]).slice(0, 4);
      expect((await world.bulldog(["agent", "add", name, ...flags])).code).toBe(0);
    }
    const delegate = (name) => ({
      tool: "create_task",
      input: { title: `Do ${name}`, assigneeActorId: name, checks: [`test -f ${name}.txt`] },
    });
    const parent = await world.run([
      [delegate("left"), delegate("right"), { write: { "draft.txt": "draft" } }, FINISH],
      [{ exit: 1 }],
      [{ run: "cat shared.txt; echo both > shared.txt" }, ...FIX],
    ]);
    expect(parent).toMatchObject({ code: 0, basis: "verified", attempts: 1 });
    const events = await world.events(parent.key);
    expect(promptsOf(events)[2]).toMatch(/conflicts with yours in shared\.txt[\s\S]*I did left[\s\S]*I did right/);
    expect(outputsOf(events).join()).toMatch(/<<<<<<<.*\nleft\n=======\nright/);
    expect((await world.bulldog(["merge", parent.key])).code).toBe(0);
    expect(["left.txt", "right.txt", "shared.txt", "add.js"].map((name) => world.read(name))).toEqual([
      "draft",
      "draft",
      "both\n",
      FIXED,
    ]);
  });

  it("charges a child to its parent's budget, and tells each time what the child needs", async () => {
    const world = new World();
    const costs = (amount) => ({
      update: { sessionUpdate: "usage_update", used: 1, size: 9, cost: { amount, currency: "USD" } },
    });
    const ask = {
      tool: "request_human_input",
      input: { interactionKind: "confirmation", title: "Really add?", prompt: "Really add?" },
    };
    const helper = world.agent([
      [costs(0.5), { waitFor: "never" }],
      [costs(0.6), ask],
      [costs(0.7), ...FIX],
    ]);
    await world.bulldog(["agent", "add", "helper", ...helper.slice(0, 4)]);
    const task = { tool: "create_task", input: { title: "Fix add", assigneeActorId: "helper" } };
    const flags = [
      ...world.agent([
        [costs(0.6), task],
        [costs(0.7), FINISH],
      ]),
      ...CHECK,
      "--max-cost",
      "1",
    ];
    const parent = world.start(["run", "Task", ...flags]);
    await expect.poll(() => parent.stderr).toMatch(/needs you first[\s\S]*--max-cost[\s\S]*bulldog retry/);
    const [, key] = /Issue (\w+) needs you/.exec(parent.stderr);
    await world.bulldog(["retry", key, "--detach"]);
    await expect.poll(() => parent.stderr).toMatch(new RegExp(`Really add\\?[^]*bulldog answer ${key}`));
    await world.bulldog(["answer", key, "yes", "--detach"]);
    expect(await parent.ended).toMatchObject({ code: 0, stdout: expect.stringContaining("done, verified") });
  });

  it.runIf(FULL)("carries a child's work inside a submodule, and says that the child needs a person", async () => {
    const [world, library] = [new World(), new World({ "lib.txt": "old" })];
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library.repo, "lib");
    world.commit({});
    await world.bulldog([
      "agent",
      "add",
      "inner",
      ...world.agent([[{ write: { "lib/lib.txt": "new" } }, FINISH]]).slice(0, 4),
    ]);
    const task = { tool: "create_task", input: { title: "Change the library", assigneeActorId: "inner" } };
    const parent = world.start(["run", "Task", ...world.agent([[task], [FINISH]]), "--check", "grep new lib/lib.txt"]);
    await expect.poll(() => parent.stderr).toContain("needs you first");
    await world.bulldog(["approve", /Issue (\w+) needs you/.exec(parent.stderr)[1]]);
    expect((await parent.ended).stdout).toMatch(/in review[\s\S]*submodule/);
  });

  it.runIf(FULL)("gives the agent --after work that conflicts with its base", async () => {
    const world = new WarmWorld();
    const first = await world.run([FIX]);
    world.commit({ "add.js": "export const add = () => 0;\n" });
    const second = await world.run([FIX], ["--check", "node test/add.test.js", "--after", first.key]);
    expect(second.code).toBe(0);
    expect(promptsOf(await world.events(second.key))[0]).toMatch(/Make add add[\s\S]*conflicts with yours in add\.js/);
  });

  it("runs --after on the work of the whole chain, and gives no credit for it", async () => {
    const world = new WarmWorld();
    const first = await detach(world, [[...pause("first"), ...FIX]]);
    const next = (name, after) =>
      detach(world, [[{ write: { [name]: "" } }, FINISH]], ["--check", "node test/add.test.js", "--after", after.key]);
    const third = await next("third.txt", await next("second.txt", first));
    expect((await third.view()).runs).toEqual([]);
    await first.reached("first");
    first.release("first");
    const { code, basis, branch } = await third.wait();
    expect({ code, basis }).toEqual({ code: 0, basis: "unbroken" });
    expect(world.git("ls-tree", "--name-only", branch)).toContain("second.txt");
    expect((await world.bulldog(["diff", third.key])).stdout.match(/^diff .*/gm)).toEqual([
      "diff --git a/third.txt b/third.txt",
    ]);
  });
});

describe("what an agent leaves besides code", () => {
  it.runIf(SANDBOX)("is all that plan mode can leave, and it ends as claimed", async () => {
    const world = new WarmWorld();
    const plan = { tool: "write_document", input: { key: "plan", title: "Plan", body: "1. Add." } };
    const steps = [{ run: "echo x > add.js" }, { tool: "create_task", input: { title: "Do it" } }, plan, FINISH];
    const issue = await world.run([steps], ["--mode", "plan", "--check", "false"]);
    expect(issue).toMatchObject({ code: 0, basis: "claimed", branch: null });
    expect(outputsOf(await world.events(issue.key)).join()).toMatch(/Read-only file system|not permitted/);
    expect((await world.bulldog(["notes", issue.key, "plan"])).stdout).toBe("1. Add.\n");
  });

  it.runIf(SANDBOX)("is only its whole answer in ask mode, which says that it runs no check", async () => {
    const world = new WarmWorld();
    const answer = `${"It subtracts. ".repeat(100)}That is all.`;
    const steps = [{ run: "echo x > add.js; touch new.txt; ls; cat add.js" }, { finish: answer }];
    const asked = await world.bulldog(["run", "Why?", ...world.agent([steps]), "--mode", "ask", ...CHECK]);
    expect(asked).toMatchObject({ code: 0, stdout: expect.stringContaining(answer) });
    expect(asked.stderr).toContain("No check will run");
    const seen = outputsOf(await world.events(asked.stdout.split(" ")[0])).join();
    expect(seen).toContain("a - b");
    expect(seen).not.toMatch(/^new\.txt$/m);
    expect(world.git("branch", "--list", "bulldog/*")).toBe("");
  });

  it("is a file from its own checkout, with no secret in it", async () => {
    const world = new World(undefined, { TOKEN: "hunter2-hunter2" });
    const attach = (contentRef) => ({ tool: "register_deliverable", input: { contentRef, title: "File" } });
    const steps = [
      { run: `echo report > r.txt; echo $TOKEN > s.txt; ln -s ${world.home}/token link; mkfifo pipe` },
      ...["r.txt", "s.txt", "link", `${world.home}/token`, "pipe"].map(attach),
      { tool: "report_progress", input: { body: "It is hunter2-hunter2" } },
      { run: "rm s.txt link pipe" },
      FINISH,
    ];
    const { key } = await world.run([steps], ["--trust", "--secret", "TOKEN"]);
    const notes = await world.json(["notes", key]);
    expect(notes).toMatchObject({ deliverables: [{ filename: "r.txt" }], comments: [{ body: "It is [redacted]" }] });
    expect((await world.bulldog(["notes", key, "r.txt"])).stdout).toBe("report\n");
    expect(readFileSync(`${world.home}/outbox.db-wal`, "latin1")).not.toContain("hunter2");
  });
});
