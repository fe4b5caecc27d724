import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { BulldogClient } from "../../src/client/index.ts";
import { deferred } from "../../src/protocol/deferred.ts";
import { startScriptedModel } from "../../src/testing/scripted-model.ts";
import { targetOf } from "../harnesses/targets.ts";
import { CHROMIUM } from "../support/chromium.mjs";
import { expectAccessible, tabTo, useBrowser } from "../support/console.ts";
import { permitCommand } from "../support/permit.ts";
import { HARNESSES, SANDBOX, SLOW } from "../support/suites.ts";
import { CHECK, FINISH, FIX, FIXED, promptsOf, World } from "../support/world.ts";

const options = ["tabs", "spaces"].map((id) => ({ id, label: id.toUpperCase() }));
const questions = [{ id: "indent", prompt: "Which indent?", options }];
const QUESTION = {
  tool: "request_human_input",
  input: { interactionKind: "questions", title: "Style", prompt: "I need to know.", payload: { questions } },
};
const APPROVAL = { tool: "request_approval", input: { approvalType: "deploy", payload: { to: "staging" } } };
const PLAN = { sessionUpdate: "plan", entries: [{ content: "Ask first", priority: "high", status: "in_progress" }] };

const button = (page, name) => page.getByRole("button", { name, exact: true });
const keyOf = (page) => new URL(page.url()).pathname.split("/")[2];

async function press(page, name) {
  await tabTo(page, button(page, name));
  await page.keyboard.press("Enter");
}

async function type(page, label, text) {
  await tabTo(page, page.getByLabel(label).last());
  await page.keyboard.type(text);
}

/** Fills in the open form's agent, by keyboard. */
async function chooseScript(page, world, turns) {
  await type(page, /^Agent/, "acp");
  await tabTo(page, page.getByText("Limits and more"));
  await page.keyboard.press("Enter");
  if (!SANDBOX) await type(page, "Sandbox", "off");
  await tabTo(page, page.getByLabel("Command"));
  await page.keyboard.insertText(world.agent(turns)[3]);
}

describe.runIf(CHROMIUM)("the console", () => {
  const open = useBrowser();

  it("takes an issue from the form to a merge with the keyboard alone", { timeout: 180_000 }, async () => {
    const world = new World();
    const { page, see, faults } = await open(world);
    await see("No issues yet");
    await page.keyboard.press("c");
    await type(page, "Task", "Make add add");
    await type(page, "Checks, one a line", CHECK[1]);
    await type(page, "Wait for my review", " ");
    await chooseScript(page, world, [
      [{ say: "Looking **closely**." }, permitCommand("make clean"), { waitFor: "never" }],
      FIX,
      [{ write: { "NOTES.md": "It adds.\n" } }, FINISH],
    ]);
    await type(page, "Permissions", "approve-reads");
    await expectAccessible(page);
    await page.keyboard.press("Control+Enter");

    await page.locator("strong", { hasText: "closely" }).waitFor();
    await tabTo(page, page.getByRole("radio").first());
    await page.keyboard.press("Space");
    await page.keyboard.press("Enter");
    await see('"optionId":"allow_once-id"');

    await page.keyboard.press("r");
    await page.keyboard.type("Use a plus sign");
    await page.keyboard.press("Enter");
    await see("Queued: Use a plus sign");
    await page.keyboard.type("And be quick");
    await press(page, "Interrupt");
    await see("Review the work");
    await page.locator(".bd-person", { hasText: "Use a plus sign" }).waitFor();

    await page.keyboard.press("Escape");
    await page.keyboard.press("3");
    await page.locator("[data-type=add] .hljs-keyword").first().waitFor();
    await type(page, "What should change", "Write it down");
    await press(page, "Request changes");
    await see("It adds.");
    await press(page, "Approve");
    await press(page, "Merge");
    await see("Merged 2 files as commit");
    expect([world.read("add.js"), world.git("log", "-1", "--format=%an: %s")]).toEqual([FIXED, "Test: Make add add"]);
    expect(promptsOf(await world.events(keyOf(page))).slice(1)).toEqual([
      expect.stringMatching(/Use a plus sign.*And be quick/s),
      expect.stringContaining("Write it down"),
    ]);

    await page.keyboard.press("i");
    await see("reviewed");
    await page.keyboard.press("/");
    await page.keyboard.type("subtract");
    await see("No issue matches");
    await page.keyboard.press("Control+a");
    await page.keyboard.type("ADD make");
    await page.keyboard.press("Escape");
    await see("Make add add");
    await page.keyboard.press("j");
    await page.locator(".issues a:focus").waitFor();
    await page.keyboard.press("Enter");
    await see("Done, reviewed");
    expect(faults).toEqual([]);
  });

  it.runIf(SLOW)(
    "lets a viewer only look, and an operator answer, stop, cancel, retry and approve",
    {
      timeout: 180_000,
    },
    async () => {
      const world = new World();
      const turns = [
        [{ update: PLAN }, permitCommand("echo \x1b]0; rm -r src \x07"), QUESTION],
        [{ say: "Tabs, then." }, { waitFor: "never" }],
        [APPROVAL, ...FIX],
        [FINISH],
      ];
      const { key } = await world.run(turns, [
        ...CHECK,
        "--permissions",
        "approve-reads",
        "--reviewer",
        "QA",
        "--detach",
      ]);
      const { url, token } = await world.server();
      const linkFor = async (bearer) => {
        const shell = { cwd: world.repo, harnesses: [], variables: world.env };
        return `${url}/#code=${(await new BulldogClient({ url, token: bearer }).createBrowserCode(shell)).code}`;
      };
      const client = new BulldogClient({ url, token });
      const viewer = await client.createToken({ name: "wall", scope: "viewer" });
      const { page, see, faults } = await open(world, { url: await linkFor(viewer.token) });
      await page.getByText("Make add add").click();
      await see("Ask first");
      expect(await page.locator("legend").innerText()).toContain("rm -r src");
      expect(await button(page, "Answer").isDisabled()).toBe(true);
      expect(await page.getByRole("button", { name: /^(New|Cancel|Send|Stop|Queue)/ }).count()).toBe(0);

      // A new link that is pasted into a signed-out tab does not load the page again.
      await page.getByRole("link", { name: "Inbox" }).click();
      await client.revokeToken("wall");
      await see("Open the console from your terminal");
      await page.goto(await linkFor(token));
      await page.getByText("Make add add").click();
      await page.getByLabel("Deny").check();
      await page.keyboard.press("Control+Enter");
      await page.getByLabel("TABS", { exact: true }).check();
      await expectAccessible(page);
      await button(page, "Answer").click();

      await see("Tabs, then.");
      await page.getByLabel("Message to the agent").fill("Two wide");
      await button(page, "Queue").click();
      await see("Queued: Two wide");
      await button(page, "Stop").click();
      await see("The run was cancelled.");
      await button(page, "Cancel issue").click();
      await see("Any work so far is kept.");
      await button(page, "Retry").click();

      const approval = page.getByRole("form").filter({ hasText: /An approval is needed: deploy.*staging/s });
      await approval.getByRole("radio").first().check();
      await approval.getByRole("button").click();
      await page.getByRole("link", { name: "Review the work" }).click();
      await button(page, "Approve as QA").click();
      await see("Done, reviewed");
      expect(await client.getIssue(key)).toMatchObject({ basis: "reviewed" });
      expect(promptsOf((await client.eventPage(key)).events)[1]).toContain("TABS");
      expect(faults).toEqual([]);
    },
  );

  it.runIf(HARNESSES)("steers a real Codex within its turn", async () => {
    const steered = deferred();
    const model = await startScriptedModel([
      () => steered.promise.then(() => ({ shell: "echo thinking" })),
      { call: { name: "paperclip_finish", input: { summary: "Tabs it is." } } },
      { text: "Done." },
    ]);
    onTestFinished(model.close);
    const { env, sandbox } = targetOf("codex");
    const world = new World(undefined, env);
    const flags = ["--model", "m", "--base-url", model.url, "--sandbox", sandbox ? "auto" : "off"];
    await world.json(["run", "Indent it", "--agent", "codex", ...flags, "--detach"]);
    const { page, see } = await open(world);
    await page.getByText("Indent it").click();
    await expect.poll(() => model.requests.length).toBe(1);
    await page.getByLabel("Message to the agent").fill("Use tabs");
    await page.keyboard.press("Enter");
    await page.locator(".bd-person", { hasText: "Use tabs" }).waitFor();
    steered.resolve();
    await see("Review the work");
    expect(JSON.stringify(model.requests[1].body)).toContain("Use tabs");
    expect(promptsOf(await world.events(keyOf(page)))).toHaveLength(1);
  });

  it("keeps the draft when the server is killed mid-stream, and ends with the transcript of a fresh tab", async () => {
    const world = new World();
    const stream = { flood: "text", count: 75, perSecond: 50 };
    const turn = [{ say: "Ready.\n\n" }, { waitFor: "go" }, stream, { waitFor: "end" }, { run: "rm go end" }, ...FIX];
    const { key, issueId } = await world.run([turn], [...CHECK, "--detach"]);
    const { serverPid } = await world.json(["status"]);
    const { page, see, faults } = await open(world, { height: 2400 });
    await page.getByText("Make add add").click();
    await see("Ready.");
    await page.getByLabel("Message to the agent").fill("Half a thought");
    writeFileSync(world.checkout(issueId, "go"), "");
    await see(/\d{13}/);
    process.kill(serverPid, "SIGKILL");
    await see("The server is not answering");
    await button(page, "Send").click();
    await see("did not answer");

    writeFileSync(world.checkout(issueId, "end"), "");
    expect(await world.json(["wait", key])).toMatchObject({ basis: "verified" });
    await see("Done, verified");
    await page.getByText("The server is not answering").waitFor({ state: "hidden" });
    const transcript = () => page.getByLabel("Transcript").innerText();
    const caughtUp = await transcript();
    expect(caughtUp.match(/\d+(?= \d{13})/g).map(Number)).toEqual([...Array(stream.count).keys()]);
    await page.reload();
    await expect.poll(transcript).toBe(caughtUp);
    expect(await page.getByLabel("Message to the agent").inputValue()).toBe("Half a thought");
    expect(faults).toEqual([]);
  });

  it.runIf(SLOW)("keeps hostile text inert, and every screen accessible", { timeout: 180_000 }, async () => {
    const world = new World();
    const tag = "<img src=x onerror=alert(1)>";
    const markdown = [
      `${tag} <script>alert(2)</script> <iframe src="/"></iframe>`,
      "![pixel](http://tracker.invalid/pixel.png) [run me](javascript:alert(3)) [here](/operations)",
      '```html" onclick="alert(4)" style="position:fixed\ncode\n```',
      '```js onclick="alert(5)" style="position:fixed" id="root"\ncode\n```',
      `${"> ".repeat(2500)}deep`,
    ].flatMap((say) => [{ say }, { run: "true" }]);
    const write = { [`${tag}.html`]: `${tag}\n\u202eevil\n`, "add.js": FIXED };
    const script = [[...markdown, { run: `echo '${tag}'; false` }, { write }, { finish: tag }]];
    const { key, runId } = await world.json(["run", tag, ...world.agent(script), ...CHECK]);
    const { page, see, faults, link } = await open(world, { height: 2000 });
    const expectInert = async () => {
      expect(
        await page.locator("#root :is(img, script, iframe, [onclick], [onerror], [style*=fixed], #root)").count(),
      ).toBe(0);
      expect(await page.locator("#root").innerText()).not.toContain("\u202e");
      await expectAccessible(page);
    };
    await see(tag);
    expect([page.url(), await page.context().cookies()]).toEqual([`${new URL(link).origin}/`, []]);
    await expectInert();
    await page.getByText(tag).click();
    // Only the rows in view are drawn, and the thread is taller than the window.
    const scrollUntil = (top, locator) =>
      expect
        .poll(async () => {
          await page.getByLabel("Transcript").evaluate((element, to) => element.scrollTo(0, to), top);
          return locator.count();
        })
        .toBeGreaterThan(0);
    await scrollUntil(0, page.getByText("<script>alert(2)</script>"));
    await see("[image: pixel]");
    const links = await page.locator(".bd-markdown a").evaluateAll((all) => all.map(({ href }) => href));
    expect(links).toEqual(["http://tracker.invalid/pixel.png"]);
    await expectInert();
    await scrollUntil(1e7, page.locator("[data-kind=claim]"));
    await expectInert();
    await page.locator("[data-kind=claim]").getByLabel("Show this row's events").click();
    await see('"eventType": "run.result.proposed"');
    await page.keyboard.press("Escape");
    await page.setViewportSize({ width: 1280, height: 900 });
    for (const [tab, text] of [
      ["Verdict", "failed before the work"],
      ["Review", `${tag}.html`],
      ["Inspector", '"runPhase": "terminal"'],
    ]) {
      await page.getByRole("tab", { name: tab }).click();
      await see(text);
      await expectInert();
    }

    await page.getByRole("link", { name: "Replay" }).click();
    const log = join(world.root, "run.jsonl");
    writeFileSync(log, '{"schema": "paperclip.prp.event.v1"}');
    await page.getByLabel("Choose a file").setInputFiles(log);
    await see("schema_validation at /events/0");
    const saved = (await world.bulldog(["events", runId, "--json"])).stdout.replaceAll("\n", "\r\n");
    writeFileSync(log, saved);
    const dataTransfer = await page.evaluateHandle((text) => {
      const dropped = new DataTransfer();
      dropped.items.add(new File([text], "run.jsonl"));
      return dropped;
    }, saved);
    await page.getByText("Drop a PRP fixture").dispatchEvent("drop", { dataTransfer });
    await see(/Event (\d+) of \1$/);
    const state = async () => JSON.parse(await page.getByLabel("The reducer's state").innerText());
    const { terminal, sourceCursors, proposedResult } = await world.json(["replay", log]);
    expect(await state()).toMatchObject({ terminal, sourceCursors, proposedResult });
    await page.getByRole("slider").fill("1");
    await expect.poll(state).toMatchObject({ runPhase: "workspace_preparing", terminal: null });

    await page.getByRole("link", { name: "Operations" }).click();
    await page.getByRole("row", { name: new RegExp(`${key}.*native`) }).waitFor();
    await expectInert();
    await page.getByLabel("Native runs").click();
    await expect.poll(async () => (await world.json(["settings"])).native).toBe(false);
    expect(faults).toEqual([]);

    // Signing out holds even if the server cannot be told, and the link does not work twice.
    await page.route("**/browser-session/end", (route) => route.abort());
    await button(page, "Sign out").click();
    await see("did not answer");
    await page.goto(link);
    await see("Open the console from your terminal");
  });

  it.runIf(SLOW)(
    "offers the demo, and holds a chat that has no repository and thousands of events",
    {
      timeout: 180_000,
    },
    async () => {
      const world = new World(null);
      world.env.TMPDIR = world.root;
      const { page, see, faults } = await open(world);
      await button(page, "Run the demo").click();
      await see("Done, verified");

      await page.keyboard.press("n");
      await type(page, "Prompt", "What is a monad?");
      await chooseScript(page, world, [
        [{ say: "A burrito." }, { flood: "tools", count: 2500 }, FINISH],
        [{ say: "Not really." }, FINISH],
      ]);
      await button(page, "Start the chat").click();
      await see("The contract accepts the agent's claim.");
      await page.reload();
      await page.getByLabel("Message to the agent").fill("Really?");
      await page.keyboard.press("Enter");
      await see("Not really.");
      await page.locator(".bd-person", { hasText: "Really?" }).waitFor();
      const transcript = page.getByLabel("Transcript");
      // A row that arrives in the same frame as a jump to the top would take the view back to the end.
      await expect.poll(() => transcript.innerText()).toMatch(/Not really.*Moved to done/s);
      await page.locator(".header [data-status=done]").waitFor();
      const toTop = () => transcript.evaluate((element) => element.scrollTo(0, 0));
      const height = await transcript.evaluate((element) => element.scrollHeight);
      await toTop();
      // One more page comes, and the view stays on the rows that it had.
      await expect.poll(() => transcript.evaluate((element) => element.scrollTop)).toBeGreaterThan(height / 2);
      await expect.poll(() => transcript.innerText()).toMatch(/\b15\d\d \d{13}/);
      await expect.poll(() => toTop().then(() => transcript.innerText())).toMatch(/What is a monad.*A burrito/s);
      expect(await page.locator(".bd-row").count()).toBeLessThan(100);
      expect(faults).toEqual([]);
    },
  );
});
