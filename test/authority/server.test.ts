import { describe, expect, it } from "vitest";
import { createApp } from "../../src/server/api/app.ts";
import { createCompany } from "../../src/store/company/companies.ts";
import { addWorkProduct } from "../../src/store/issues/work-products.ts";
import { ownedBy } from "../../src/store/rows.ts";
import { ENGINES } from "../support/databases.ts";
import { asks, completionOf, Desk, HOUR, proofOf, reportOf } from "../support/desk.ts";

const asking = (...attentionRequests) => reportOf("yielded", { attentionRequests });
const TASTE = asks("subjective_decision", "Blue or green?");
const expert = (name) => ({ name, agent: { harness: "acp", command: [name] }, expertise: ["Postgres"] });

describe.each(ENGINES)("status authority on %s", (engine) => {
  it("takes an answer once, and serves it again without asking again", async () => {
    const desk = await Desk.open(engine);
    const id = await desk.issue();
    const { path } = await desk.play(asking(TASTE));
    const answers = await Promise.allSettled([desk.answer(path.id, "Blue"), desk.answer(path.id, "Blue")]);
    expect(answers.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
    const second = await desk.play(asking({ ...TASTE, summary: "blue, or GREEN" }));
    expect([second.run.update, second.verdict.reasonCode]).toEqual([
      expect.stringContaining(":\nBlue"),
      "attention_resolved_from_context",
    ]);
    expect(await desk.play()).toMatchObject({
      status: "done",
      summary: { attempts: 1 },
      run: { update: expect.stringMatching(/From answer:.*\nBlue/) },
    });
    expect(await desk.rows("interactions", id)).toHaveLength(1);
  });

  it.each(["queued", "running", "assessed"])("loses no answer that comes while the next run is %s", async (when) => {
    const desk = await Desk.open(engine);
    const id = await desk.issue();
    const { path } = await desk.play(asking(TASTE));
    const answerIf = (stage) => when === stage && desk.answer(path.id, "Teal");
    await desk.act(id, "retry", { message: "Hurry" });
    await answerIf("queued");
    const run = await desk.start();
    await answerIf("running");
    await desk.call(run, "completeRun", completionOf(reportOf()));
    await desk.race(run, () => answerIf("assessed"));
    const told = when === "queued" ? run : (await desk.play()).run;
    expect([run.update, told.update]).toEqual([expect.stringContaining("Hurry"), expect.stringContaining("Teal")]);
    expect((await desk.view(id)).status).toBe("done");
  });

  it("asks two different experts, and then a person", async () => {
    const desk = await Desk.open(engine);
    for (const name of ["ann", "ben", "cy"]) await desk.api("/agents", expert(name));
    const id = await desk.issue();
    const question = asking(asks("domain_expertise", "Which postgres index?"));
    expect((await desk.play(question)).path.kind).toBe("dependency");
    for (const name of ["ann", "ben"]) {
      const advice = reportOf("done", { summary: `${name} says GIN`, claims: { objective: [] } });
      expect(await desk.play(advice, { proof: proofOf(null) })).toMatchObject({
        status: "done",
        spec: { mode: "ask", agent: { name } },
      });
      expect((await desk.play(question)).run.update).toContain(`${name} says GIN`);
      await desk.play(question);
    }
    expect((await desk.view(id)).path).toMatchObject({
      kind: "recovery",
      reason: expect.stringContaining("Which postgres"),
    });
  });

  it("lets a retry wait its turn, and logs that it worked", async () => {
    const desk = await Desk.open(engine);
    const id = await desk.issue();
    await desk.play(asking(asks("retry", "The mirror is down", { idempotent: true })));
    expect(await desk.start()).toBeUndefined();
    desk.advance(30_000);
    await desk.play();
    const { items } = await desk.api(`/issues/${id}/attention-requests?route=retry`);
    expect(items[0].attempts.map(({ code }) => code)).toEqual([
      "attention_no_valid_route",
      "attention_retry_scheduled",
      "attention_retry_succeeded",
    ]);
  });

  it("sends a secret to a person whatever the agent calls it, unless the issue has it", async () => {
    const desk = await Desk.open(engine);
    await desk.issue({ env: ["GIVEN"] });
    const needs = (name) => asking(asks("context_lookup", "A token", { resource: `secret:${name}` }));
    expect((await desk.play(needs("GIVEN"))).verdict.reasonCode).toBe("attention_resolved_from_context");
    expect((await desk.play(needs("OTHER"))).path.kind).toBe("interaction");
  });

  it("needs each gate and the named reviewer, and asks again after a refusal", async () => {
    const desk = await Desk.open(engine);
    const gate = { kind: "security_review", authority: { ownerClass: "board_user", userId: "sam" } };
    const id = await desk.issue({ contract: { reviewer: "ada", governedGates: [gate] } });
    expect((await desk.play()).path).toMatchObject({ kind: "interaction", owner: "sam" });
    expect((await desk.act(id, "approve", { by: "ada" })).http).toBe(409);
    expect((await desk.act(id, "approve", { by: "sam" })).path).toMatchObject({ kind: "review", owner: "ada" });
    await desk.act(id, "reject", { by: "ada", message: "Rename it" });
    expect(await desk.play()).toMatchObject({
      path: { owner: "sam" },
      run: { update: expect.stringContaining("Rename it") },
    });
    await desk.act(id, "approve", { by: "sam" });
    expect(await desk.act(id, "approve", { by: "ada" })).toMatchObject({ status: "done", basis: "reviewed" });
  });

  it("counts a work product only once a person has approved it", async () => {
    const desk = await Desk.open(engine);
    const criteria = [{ id: "design", description: "A design", assessmentMode: "mechanical" }];
    const [id, run] = [await desk.issue({ contract: { criteria }, limits: { attempts: 1 } }), await desk.start()];
    const product = await addWorkProduct(desk.db, ownedBy(run), { runId: run.id, kind: "document", title: "Design" });
    await desk.complete(run, completionOf(reportOf("done", { claims: { design: [`work_product:${product}`] } })));
    expect((await desk.view(id)).path.kind).toBe("recovery");
    expect((await desk.act(id, "approve", { id: product })).status).toBe("done");
  });

  it("sends back work that missed a revision", async () => {
    const desk = await Desk.open(engine);
    const [id, run] = [await desk.issue(), await desk.start()];
    const terms = { criteria: [{ id: "docs", description: "Write the manual" }] };
    for (const _ of [1, 2]) expect((await desk.act(id, "completion-contracts", terms)).revision).toBe(2);
    await desk.complete(run, completionOf(reportOf()));
    expect((await desk.view(id)).verdict.criteria.map(({ reason }) => reason)).toEqual(
      Array(2).fill("contract_revision_stale"),
    );
    expect((await desk.play(reportOf("done", { claims: { docs: [] } }))).basis).toBe("claimed");
    expect((await desk.api(`/issues/${id}/completion-contracts`)).items.map(({ revision }) => revision)).toEqual([
      2, 1,
    ]);
  });

  it.each([
    [
      "another revision",
      { completionClaim: { ...reportOf().completionClaim, contractRevision: "7" } },
      /another revision/,
    ],
    ["one key twice", { attentionRequests: ["Blue?", "Red?"].map((summary) => ({ id: "q", summary })) }, /same key/],
    ["an unknown schema", { schema: "paperclip.run_result.v2" }, /malformed/],
  ])("keeps, and does not believe, a report with %s", async (_, fields, why) => {
    const desk = await Desk.open(engine);
    await desk.issue();
    expect(await desk.play(reportOf("done", fields))).toMatchObject({
      verdict: { reasonCode: "result_schema_rejected" },
      path: { kind: "recovery", reason: expect.stringMatching(why) },
      finalization: { claim: "I say done." },
    });
  });

  it("rolls a commit back whole, and gives up after three tries 30 s apart", async () => {
    const desk = await Desk.open(engine);
    const id = await desk.issue();
    await desk.refuse("INSERT", "status_decision_effects");
    const { finalization, run } = await desk.play();
    expect(finalization).toMatchObject({ phase: "retryable_failure", attempt: 1, claim: "I say done." });
    for (const _ of [2, 3]) await (desk.advance(30_000) ?? desk.reconcile());
    expect(await desk.api(`/heartbeat-runs/${run.id}/finalization`)).toMatchObject({
      ...{ phase: "terminal_failure", failureCode: "finalization_retry_exhausted", recoveryOwner: "you" },
      axes: { turn: "completed", run: "failed", reportedDisposition: "done", issueStatus: "in_progress" },
    });
    expect(await desk.rows("status_decisions", id)).toEqual([]);
  });

  it("refuses an answer after its expiry, even before the sweep", async () => {
    const desk = await Desk.open(engine);
    const id = await desk.issue();
    const { path } = await desk.play(asking({ ...TASTE, urgency: "high" }));
    desk.advance(4 * HOUR);
    await expect(desk.answer(path.id, "Blue")).rejects.toThrow("expired");
    await desk.reconcile();
    expect((await desk.view(id)).path.kind).toBe("recovery");
  });

  it("starts an issue after another, and cancels a child with its parent", async () => {
    const desk = await Desk.open(engine);
    const first = await desk.issue();
    const second = await desk.issue({ after: [first] });
    expect(await desk.view(second)).toMatchObject({ status: "blocked", path: { kind: "dependency" } });
    await desk.play();
    expect((await desk.view(second)).path.kind).toBe("queued");
    const child = await desk.issue({ parent: second });
    await desk.act(second, "cancel");
    expect((await desk.view(child)).status).toBe("cancelled");
  });

  it("only observes until a person applies the decision", async () => {
    const desk = await Desk.open(engine);
    await desk.api("/settings", { observe: true });
    const ids = [await desk.issue(), await desk.issue()];
    await desk.play();
    await desk.play(reportOf(), { proof: proofOf("failed") });
    await desk.api("/settings", { observe: false });
    await desk.reconcile();
    expect(await desk.start()).toBeUndefined();
    const { items } = await desk.api("/observations");
    expect(items.map(({ differs, native }) => [differs, native.status])).toEqual([
      [true, "in_progress"],
      [false, "done"],
    ]);
    expect(await desk.act(ids[0], "reassess")).toMatchObject({ status: "done", basis: "verified" });
  });

  it("pages its decisions, gives no raw output, and hides other companies", async () => {
    const desk = await Desk.open(engine);
    const id = await desk.issue({ review: true });
    await desk.play(reportOf(), { proof: proofOf("failed") });
    const { run } = await desk.play();
    await desk.act(id, "approve");
    const versions = async (query) =>
      (await desk.api(`/issues/${id}/status-decisions?${query}`)).items.map(({ version }) => version);
    expect(await versions("")).toEqual([3, 1]);
    expect(await versions(`includeSuperseded=true&runId=${run.id}&limit=1&offset=1`)).toEqual([2]);
    const routes = ["status-decisions", "activity", "attention-requests", "completion-contracts"];
    const read = (name) => Promise.all(routes.map((route) => desk.api(`/issues/${name}/${route}`)));
    expect(JSON.stringify(await read(id))).not.toMatch(/raw output|[0-9a-f]{64}/);
    expect((await read(id))[1].items.map(({ seq }) => seq)).toEqual(
      (await desk.rows("activity", id)).map((_, at) => at + 1),
    );
    expect((await desk.act(id, "status-decisions", { toStatus: "done" })).http).toBe(404);

    desk.app = createApp({ ...desk.context, companyId: (await createCompany(desk.db, "other")).id }, "token");
    expect((await read(id)).map(({ http }) => http)).toEqual([404, 404, 404, 404]);
  });
});
