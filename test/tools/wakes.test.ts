// What may start a run, and what may not.
import { describe, expect, it } from "vitest";
import { ENGINES } from "../support/databases.ts";
import { completionOf, Desk, HOUR, reportOf } from "../support/desk.ts";
import { agentAt, waitingFor } from "./support.ts";

const WEEK = 7 * 24 * HOUR;

/** Plays every run that comes due over several weeks and restarts, and counts them. */
async function playOut(desk, play) {
  let runs = 0;
  for (let idle = 0; idle < 3 && runs < 100; ) {
    const agent = await agentAt(desk, null);
    if (agent) await desk.complete(agent.run, await play(agent, ++runs));
    else await desk.restart().then(() => desk.reconcile());
    idle = agent ? 0 : idle + 1;
    if (!agent) desk.advance(WEEK);
  }
  return runs;
}

describe.each(ENGINES)("runaway wakes on %s", (engine) => {
  it("wakes nobody for a comment, and parks two agents that only mention each other", async () => {
    const desk = await Desk.open(engine);
    const ids = [await desk.issue(), await desk.issue()];
    const runs = await playOut(desk, async ({ id, tool }, n) => {
      await tool("report_progress", { body: `@${ids.find((other) => other !== id)} @${id} over to you, ${n}` });
      return waitingFor("same_agent");
    });
    expect(runs).toBe(2 * 11);
    for (const id of ids) {
      expect((await desk.view(id)).path).toMatchObject({
        kind: "recovery",
        reason: expect.stringContaining("yielding"),
      });
      expect(await desk.rows("waits", id)).toHaveLength(1);
    }
  });

  it("caps an agent that never gives a verdict, and makes no task to recover it", async () => {
    const desk = await Desk.open(engine);
    const id = await desk.issue();
    const failure = { code: "harness_exited", message: "Gone." };
    expect(await playOut(desk, async () => completionOf(null, { turn: "failed", run: "failed", failure }))).toBe(3);
    expect(await desk.db.selectFrom("issues").select("id").execute()).toEqual([{ id }]);
  });

  it("stops an agent whose turns end well, comment and claim nothing, however long it is left", async () => {
    const desk = await Desk.open(engine);
    const id = await desk.issue();
    const comment = ({ tool }, n) => tool("report_progress", { body: `@${id} ${n}` }).then(() => completionOf(null));
    expect(await playOut(desk, comment)).toBe(1);
    expect(await desk.db.selectFrom("issues").select(["id", "status"]).execute()).toEqual([
      { id, status: "in_review" },
    ]);
  });

  it("starts nothing for ten agents with no task", async () => {
    const desk = await Desk.open(engine);
    for (let n = 0; n < 10; n++)
      expect(
        (await desk.api("/agents", { name: `a${n}`, agent: { harness: "acp", command: ["a"] } })).http,
      ).toBeLessThan(300);
    expect(await playOut(desk, async () => completionOf(reportOf()))).toBe(0);
  });

  it("keeps a scheduled wake until its time, and caps a chain of them", async () => {
    const { desk, run, send } = await agentAt(engine);
    const sleep = async (call) => {
      const { continuation } = await call("schedule_wake", { reason: "Look again", delaySeconds: 3600 });
      return waitingFor("monitor", continuation);
    };
    await desk.complete(run, await sleep(send));
    desk.advance(HOUR - 60_000);
    expect(await desk.start()).toBeUndefined();
    expect(await playOut(desk, (agent) => sleep(agent.send))).toBe(10);
  });
});
