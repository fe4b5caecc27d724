import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { quote } from "shell-quote";
import { describe, expect, it, onTestFinished } from "vitest";
import which from "which";
import { crash, detach, pause } from "../crash/support.ts";
import { permitCommand } from "../support/permit.ts";
import { CHECK, FINISH, FIX, promptsOf, textOf, WarmWorld, World } from "../support/world.ts";

const options = ["tabs", "spaces"].map((id) => ({ id, label: id.toUpperCase() }));
const QUESTION = {
  tool: "request_human_input",
  input: {
    ...{ interactionKind: "questions", title: "Style", prompt: "I need to know." },
    payload: { questions: [{ id: "indent", prompt: "Which \u001b[2Jindent?", options }] },
  },
};
const PERMISSION = permitCommand("rm -rf build");
const CAREFUL = [...CHECK, "--permissions", "approve-reads"];
const count = (texts, part) => texts.join("\n").split(part).length - 1;
const resumes = (events) => events.filter(({ eventType }) => eventType === "session.resumed").length;

describe("a person", () => {
  it("is left a question with exit 3, and the answer resumes the same conversation", async () => {
    const world = new WarmWorld();
    const { key, code } = await world.run([[QUESTION], FIX], [...CHECK, "--env", "ONLY_HERE"], {
      env: { ONLY_HERE: "1" },
    });
    expect(code).toBe(3);
    const { stdout } = await world.bulldog(["show", key]);
    expect(stdout).toMatch(/Which indent\?\s+tabs: TABS[\s\S]*bulldog answer \w+ --request \w{8} CHOICE/);
    expect(await world.bulldog(["answer", key, "both"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("tabs, spaces"),
    });
    expect(await world.json(["answer", key, "Spaces"])).toMatchObject({ code: 0, basis: "verified", attempts: 1 });
    const events = await world.events(key);
    expect([resumes(events), count(promptsOf(events), "Answer: SPACES")]).toEqual([1, 1]);
  });

  it("answers a subagent's request after the server was killed, and a later one after the runner was", async () => {
    const world = new World();
    const ofChild = permitCommand("rm -rf build", "child");
    const { key, code } = await world.run([[ofChild, PERMISSION], FIX], CAREFUL);
    expect(code).toBe(3);
    await crash(world, "server");
    expect((await world.json(["answer", key, "allow"])).code).toBe(3);
    expect(textOf(await world.events(key))).toContain('"optionId":"allow_once-id"');

    await crash(world, "runner");
    await expect.poll(async () => (await world.json(["show", key])).runStatus).toBe("succeeded");
    expect(await world.json(["answer", key, "deny"])).toMatchObject({ code: 0, attempts: 1 });
    const events = await world.events(key);
    expect([resumes(events), count(promptsOf(events), 'declined "rm -rf build"')]).toEqual([1, 1]);
  });

  it("has each answer and message delivered once, and done held back until then", async () => {
    const world = new WarmWorld();
    const issue = await detach(world, [[QUESTION, ...pause("early"), ...FIX, ...pause("late")], [FINISH]]);
    await issue.reached("early");
    await world.json(["answer", issue.key, "tabs", "--detach"]);
    expect(await world.json(["say", issue.key, "first", "note"])).toMatchObject({ code: 0, delivery: "queued" });
    issue.release("early");
    await issue.reached("late");
    expect((await issue.client().say(issue.key, { text: "second note" })).message.delivery).toBe("queued");
    issue.release("late");
    expect(await issue.wait()).toMatchObject({ code: 0, attempts: 1 });
    const prompts = promptsOf(await world.events(issue.key));
    expect(["Answer: TABS", "first note", "second note"].map((part) => count(prompts, part))).toEqual([1, 1, 1]);
    const { messages } = await issue.client().notes(issue.key);
    expect(messages.map(({ delivery }) => delivery)).toEqual(["prompted", "prompted", "prompted"]);
    expect((await world.bulldog(["say", issue.key, "too late"])).code).toBe(2);
  });

  it("interrupts a turn, with or without saying what comes next, in one run", async () => {
    const world = new WarmWorld();
    const issue = await detach(world, [pause("one"), pause("two"), FIX]);
    await issue.reached("one");
    expect((await world.bulldog(["interrupt", issue.key, "Look at add.js"])).code).toBe(0);
    await issue.reached("two");
    await issue.client().interrupt(issue.key);
    expect((await issue.wait()).code).toBe(3);
    await issue.client().say(issue.key, { text: "Now fix it" });
    expect((await issue.wait()).code).toBe(0);
    expect(promptsOf(await world.events(issue.key)).slice(1)).toEqual([
      "A person wrote:\nLook at add.js",
      "A person wrote:\nNow fix it",
    ]);
    expect((await issue.view()).runs).toHaveLength(1);
  });

  // util-linux's `script` gives the command a terminal.
  it.runIf(process.platform === "linux" && which.sync("script", { nothrow: true }))(
    "is asked inline in a terminal",
    async () => {
      const world = new WarmWorld();
      const command = [
        process.execPath,
        world.cli,
        "run",
        "Task",
        ...world.agent([[PERMISSION, QUESTION], FIX]),
        ...CAREFUL,
      ];
      const file = join(world.root, "command.sh");
      writeFileSync(file, quote(command));
      const child = spawn("script", ["-qec", `sh ${file}`, "/dev/null"], { cwd: world.repo, env: world.env });
      onTestFinished(() => void child.kill("SIGKILL"));
      const ended = once(child, "close");
      let screen = "";
      child.stdout.on("data", (text) => {
        screen += text;
      });
      for (const [at, typed] of ["perhaps", "allow", "tabs"].entries()) {
        await expect.poll(() => count([screen], "\n> ")).toBe(at + 1);
        child.stdin.write(`${typed}\n`);
      }
      expect(await ended).toEqual([0, null]);
      expect(screen).toMatch(/rm -rf build[\s\S]*not on offer[\s\S]*"allow_once-id"[\s\S]*Which indent[\s\S]*verified/);
    },
  );
});
