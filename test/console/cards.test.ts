import { describe, expect, it } from "vitest";
import { CHROMIUM } from "../support/chromium.mjs";
import { expectAccessible, useBrowser } from "../support/console.ts";
import { CHECK, FINISH, FIX, promptsOf, World } from "../support/world.ts";

const options = ["tabs", "spaces"].map((id) => ({ id, label: id.toUpperCase() }));
const questions = [{ id: "indent", prompt: "Which indent?", options }];
const QUESTION = {
  tool: "request_human_input",
  input: { interactionKind: "questions", title: "Style", prompt: "I need to know.", payload: { questions } },
};
const APPROVAL = { tool: "request_approval", input: { approvalType: "deploy", payload: { to: "staging" } } };
const PLAN = { sessionUpdate: "plan", entries: [{ content: "Ask first", priority: "high", status: "in_progress" }] };

describe.runIf(CHROMIUM)("the console's cards", () => {
  const open = useBrowser();

  it("take a question and an approval to the agent, and a dropped log is replayed", async () => {
    const world = new World();
    const { key } = await world.run([[{ update: PLAN }, QUESTION], [APPROVAL, ...FIX], [FINISH]], CHECK);
    const { page, see, faults } = await open(world);
    await page.getByText("Make add add").click();
    await see("Ask first");
    await page.getByLabel("TABS", { exact: true }).check();
    await expectAccessible(page);
    await page.getByRole("button", { name: "Answer" }).click();
    const approval = page.getByRole("form").filter({ hasText: /An approval is needed: deploy.*staging/s });
    await approval.getByRole("radio").first().check();
    await approval.getByRole("button").click();
    await see("Done, ");
    const events = await world.events(key);
    expect(promptsOf(events)[1]).toContain("TABS");

    const log = events.filter(({ runId }) => runId === events[0].runId).map((event) => JSON.stringify(event));
    await page.getByRole("link", { name: "Replay" }).click();
    const dataTransfer = await page.evaluateHandle((text) => {
      const dropped = new DataTransfer();
      dropped.items.add(new File([text], "run.jsonl"));
      return dropped;
    }, log.join("\n"));
    await page.getByText("Drop a PRP fixture").dispatchEvent("drop", { dataTransfer });
    await see(`Event ${log.length} of ${log.length}`);
    expect(faults).toEqual([]);
  });
});
