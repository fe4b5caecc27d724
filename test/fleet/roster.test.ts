// Who gets which issue, on a real store with no process.
import { describe, expect, test } from "vitest";
import { buildContract } from "../../src/authority/contract.ts";
import { labelsFor } from "../../src/protocol/place.ts";
import { Changes } from "../../src/server/context.ts";
import { endLostRuns } from "../../src/server/fleet/lost-runners.ts";
import { act } from "../../src/server/people/actions.ts";
import { createCompany, ensureDefaultCompany } from "../../src/store/company/companies.ts";
import { hashSecret } from "../../src/store/company/tokens.ts";
import { startNextRun } from "../../src/store/dispatch/dispatch.ts";
import { noteDelays } from "../../src/store/dispatch/queue.ts";
import { claim, release } from "../../src/store/fleet/claims.ts";
import { grantLease, issueTicket, openLink, redeemTicket } from "../../src/store/fleet/runners.ts";
import { createIssue } from "../../src/store/issues/issues.ts";
import { unfinishedRuns } from "../../src/store/runs/runs.ts";
import { fromNow } from "../../src/store/tables.ts";
import { ENGINES, emptyDatabase, sampleSpec } from "../support/databases.ts";

async function open(engine) {
  const db = await (await emptyDatabase(engine))();
  const companyId = await ensureDefaultCompany(db);
  const set = (table, column, id, values) => db.updateTable(table).set(values).where(column, "=", id).execute();
  const start = (...runnerIds) => startNextRun(db, { runnerIds, isTeam: true, brief: () => "" });
  async function runner(id, { on = "runner", capacity = 1, company = companyId, state = "ready" } = {}) {
    const grant = { company_id: company, token_id: "token", labels_json: JSON.stringify(labelsFor(on)), capacity };
    await grantLease(db, id, id, grant);
    await openLink(db, id, { link_id: id, state });
  }
  async function issue(on, holder = null) {
    const [id, spec] = [crypto.randomUUID(), sampleSpec({ on })];
    await createIssue(db, companyId, spec, buildContract(id, spec));
    await set("issues", "id", id, { runner_id: holder });
    return id;
  }
  async function delay(id) {
    await noteDelays(db, true);
    const wake = await db.selectFrom("wakes").selectAll().where("issue_id", "=", id).executeTakeFirst();
    return JSON.parse(wake.delay_json);
  }
  return { db, companyId, set, start, runner, issue, delay };
}

describe.each(ENGINES)("on %s", (engine) => {
  test("a run needs its company's runner, with every label, room and no drain, and holds up no other", async () => {
    const { db, start, runner, issue, delay } = await open(engine);
    await runner("foreign", { on: "runner:gpu,arm", company: (await createCompany(db, "other")).id });
    await runner("leaving", { on: "runner:gpu,arm", state: "draining" });
    await runner("half", { on: "runner:gpu" });
    const [picky, box, plain, late] = [await issue("runner:gpu,arm"), await issue("box"), await issue(), await issue()];
    expect(await start("foreign", "leaving")).toBeUndefined();
    const started = await Promise.all([start("half"), start("half"), start("half")]);
    expect(started.filter(Boolean)).toMatchObject([{ runner_id: "half", issue_id: expect.toBeOneOf([plain, late]) }]);
    expect(await delay(picky)).toEqual({
      code: "runner",
      reason: "No runner for --on runner:gpu,arm is connected.",
      command: "bulldog runner --connect URL --label gpu --label arm",
    });
    expect((await delay(started.find(Boolean).issue_id === late ? plain : late)).reason).toContain("is full");
    await runner("box", { on: "box" });
    expect(await start("box", "half")).toMatchObject({ issue_id: box, runner_id: "box" });
  });

  test("an issue goes back to the runner with its checkout, and waits a minute for it", async () => {
    const { set, start, runner, issue, delay } = await open(engine);
    for (const id of ["holder", "other"]) await runner(id);
    const older = await issue();
    await set("wakes", "issue_id", older, { not_before: fromNow(-5000) });
    const held = await issue(undefined, "holder");
    expect(await start("holder", "other")).toMatchObject({ issue_id: held, runner_id: "holder" });
    await set("issues", "id", older, { runner_id: "holder" });
    expect(await start("holder", "other")).toBeUndefined();
    expect((await delay(older)).reason).toContain("has its checkout");
    await set("wakes", "issue_id", older, { not_before: fromNow(-61_000) });
    expect(await start("holder", "other")).toMatchObject({ issue_id: older, runner_id: "other" });
  });

  test("a runner is lost once its renewals stop, whatever the clock that stamps them says", async () => {
    const { db, set, start, runner, issue } = await open(engine);
    await Promise.all([runner("rig"), issue()]);
    await start("rig");
    let silences = new Map();
    const tick = async () => {
      silences = await endLostRuns({ db, isTeam: true, changes: new Changes() }, silences);
      return (await unfinishedRuns(db)).length;
    };
    for (let ticks = 0; ticks < 35; ticks++) {
      await set("runners", "id", "rig", { seen_at: fromNow(ticks * 2000 - 3_600_000) });
      expect(await tick()).toBe(1);
    }
    for (let ticks = 1; ticks < 30; ticks++) expect(await tick()).toBe(1);
    expect(await tick()).toBe(0);
  });

  test("a copied issue waits for no place that the team lacks", async () => {
    const { db, companyId, start, runner, issue } = await open(engine);
    await runner("rig");
    const [local, boxed] = [await issue("local"), await issue("box")];
    expect(await start("rig")).toMatchObject({ issue_id: local });
    await expect(act({ db, isTeam: true }, companyId, boxed, "retry", {})).rejects.toThrow('no environment "box"');
  });

  test("a ticket is good once, and no grant takes over another company's runner or another kind's", async () => {
    const { db, companyId, runner } = await open(engine);
    await runner("standing");
    const other = (await createCompany(db, "other")).id;
    const ticket = async (company) => hashSecret(await issueTicket(db, { companyId: company, labels: ["env:box"] }));
    const spent = await ticket(companyId);
    expect(await redeemTicket(db, spent, "box", "1")).toMatchObject({
      company_id: companyId,
      labels_json: '["env:box"]',
    });
    expect(await redeemTicket(db, spent, "second", "2")).toBeUndefined();
    expect(await redeemTicket(db, await ticket(other), "box", "3")).toBeUndefined();
    expect(await redeemTicket(db, await ticket(companyId), "standing", "4")).toBeUndefined();
    expect(
      await grantLease(db, "box", "5", { company_id: companyId, token_id: "t", labels_json: "[]" }),
    ).toBeUndefined();
    expect(await redeemTicket(db, await ticket(companyId), "box", "6")).toBeDefined();
  });

  test("a claim has one holder until it is released or lapses", async () => {
    const { db } = await open(engine);
    const won = await Promise.all(["a", "b", "c"].map((holder) => claim(db, "job", holder, 60_000)));
    expect(won.filter(Boolean)).toHaveLength(1);
    await release(db, "job", "stranger");
    expect(await claim(db, "job", "d", 60_000)).toBe(false);
    expect(await claim(db, "job", "abc"[won.indexOf(true)], -1)).toBe(true);
    expect(await claim(db, "job", "d", 60_000)).toBe(true);
    await release(db, "job", "d");
    expect(await claim(db, "job", "e", 60_000)).toBe(true);
  });
});
