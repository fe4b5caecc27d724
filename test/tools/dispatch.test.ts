import { describe, expect, it } from "vitest";
import { prpEvent } from "../../src/protocol/prp/event.ts";
import { ENGINES } from "../support/databases.ts";
import { completionOf, reportOf } from "../support/desk.ts";
import { agentAt, foreignIssue, waitingFor } from "./support.ts";

const DOCUMENT = { key: "plan", title: "Plan", body: "One\u0000\ud800" };

describe.each(ENGINES)("the tool dispatcher on %s", (engine) => {
  it("gives a replayed call its first result, across a restart and after the run has ended", async () => {
    const { desk, id, run, send } = await agentAt(engine);
    const first = await send("write_document", DOCUMENT, "call-1");
    const read = await send("list_documents", {}, "call-2");
    await send("write_document", { ...DOCUMENT, key: "other" });
    await desk.restart();
    await desk.complete(run, completionOf(reportOf()));
    expect(await send("write_document", DOCUMENT, "call-1")).toEqual(first);
    expect(await send("list_documents", {}, "call-2")).toEqual(read);
    expect((await send("write_document", { ...DOCUMENT, body: "" }, "call-1")).code).toBe("tool_call_replay_conflict");
    expect((await send("report_progress", { body: "Late" })).text).toMatch(/^task_not_owned/);
    expect(await desk.rows("document_revisions", id)).toHaveLength(2);
    expect(await desk.rows("comments", id)).toEqual([]);
  });

  it("holds an idempotency key to its input, and audits without the agent's words", async () => {
    const { desk, id, run, tool, refusal } = await agentAt(engine);
    const comment = { body: "private words", idempotencyKey: "k" };
    expect(await tool("report_progress", comment)).toEqual(await tool("report_progress", comment));
    expect(await refusal("report_progress", { ...comment, body: "Other" })).toBe("idempotency_conflict");
    expect(await tool("get_task_history")).toMatchObject([{ from: "agent", body: "private words" }]);
    const events = await desk.db
      .selectFrom("run_events")
      .selectAll()
      .where("run_id", "=", run.id)
      .orderBy("seq")
      .execute();
    const audit = events.map(({ event_json }) => prpEvent.parse(JSON.parse(event_json)).payload.semantic_tool);
    expect(audit.map(({ outcome }) => outcome)).toEqual(["succeeded", "duplicate", "conflict", "succeeded"]);
    expect(audit[1].duplicateOfReceiptId).toBe(audit[0].operationReceiptId);
    expect(JSON.stringify([events, await desk.rows("activity", id)])).not.toContain("private");
  });

  it("refuses bad input, undoes a refused call, and searches by word and status", async () => {
    const { desk, refusal } = await agentAt(engine);
    expect(await refusal("read_document", { key: 7 })).toBe("bad_request");

    const foreign = await foreignIssue(desk);
    const other = await agentAt(desk);
    expect(await other.refusal("create_task", { title: "Child", blockedByTaskIds: [foreign] })).toBe("not_found");
    expect(await other.tool("search_tasks", { query: "child" })).toEqual([]);
    expect(await other.tool("search_tasks", { query: "FIX it", statuses: ["in_progress"] })).toHaveLength(2);
    expect(await other.tool("search_tasks", { query: "%" })).toEqual([]);
  });

  it("keeps every revision of a document, and refuses a write against an old one", async () => {
    const { tool, refusal } = await agentAt(engine);
    const first = await tool("write_document", DOCUMENT);
    await tool("write_document", { ...DOCUMENT, body: "Two", baseRevisionId: first.revisionId });
    expect(await refusal("write_document", { ...DOCUMENT, body: "3", baseRevisionId: first.revisionId })).toBe(
      "revision_conflict",
    );
    expect(await tool("read_document", { key: "plan" })).toMatchObject({ revision: 2, body: "Two" });
    expect(await tool("read_document", first)).toMatchObject({ revision: 1, body: DOCUMENT.body });
    expect(await tool("list_document_revisions", { key: "plan" })).toMatchObject([{ revision: 2 }, { revision: 1 }]);
    expect(await tool("get_task_context")).toMatchObject({
      documents: [{ key: "plan" }],
      criteria: [{ id: "check-1" }],
    });
  });

  it("returns up to 1 MiB whole, and more as pages that join to all of it", async () => {
    const { tool, send } = await agentAt(engine);
    const [whole, long] = ["x".repeat(1_048_000), "🐶é".repeat(400_000)];
    await tool("write_document", { key: "whole", title: "Whole", body: whole });
    await tool("write_document", { key: "long", title: "Long", body: long });
    expect((await tool("read_document", { key: "whole" })).body === whole).toBe(true);
    const pages = [(await send("read_document", { key: "long" })).text];
    for (let next = /with (\{.*\})\n/.exec(pages[0]); next; next = /with (\{.*\})\n/.exec(pages.at(-1)))
      pages.push((await send("inspect_operation_result", JSON.parse(next[1]))).text);
    expect(pages.map((page) => page.isWellFormed() && Buffer.byteLength(page) <= 2 ** 20)).toEqual([true, true, true]);
    expect(JSON.parse(pages.map((page) => page.slice(page.indexOf("\n") + 1)).join("")).body === long).toBe(true);
  });

  it("lets an agent ask for an approval and discuss it, while only a person decides", async () => {
    const { desk, id, run, tool } = await agentAt(engine);
    const { approvalId } = await tool("request_approval", { approvalType: "deploy", payload: { state: "accepted" } });
    await tool("comment_on_approval", { approvalId, body: "I approve." });
    expect(await tool("get_approval", { approvalId })).toMatchObject({
      state: "pending",
      comments: [{ body: "I approve." }],
    });
    await desk.complete(run, completionOf(reportOf()));
    expect(await desk.view(id)).toMatchObject({ status: "in_review", path: { kind: "interaction", id: approvalId } });
    await desk.act(id, "answer", { requestId: approvalId, answers: { verdict: { selectedOptionIds: ["no"] } } });
    const next = await agentAt(desk, null);
    expect(next.run.update).toContain('declined "deploy"');
    expect(await next.tool("list_approvals")).toMatchObject([{ approvalId, state: "rejected" }]);
  });

  it("gives a child nothing looser than its parent has, and caps depth and count", async () => {
    const tight = {
      permissions: "approve-reads",
      protect: ["docs/**"],
      review: true,
      withhold: ["control_plane:wakes"],
    };
    let agent = await agentAt(engine, tight);
    const { desk } = agent;
    await desk.api("/agents", {
      name: "other",
      agent: { harness: "codex", command: ["/secret/codex"] },
      expertise: ["sql"],
    });
    expect(JSON.stringify(await agent.tool("list_agents"))).toMatch(/^(?!.*secret).*"sql"/);
    expect(await agent.refusal("create_task", { title: "Away", assigneeActorId: "other" })).toBe("tool_denied");
    for (const depth of [1, 2, 3]) {
      const { taskId } = await agent.tool("create_task", { title: `Level ${depth}`, trust: true, sandbox: "off" });
      await desk.reconcile();
      expect(await desk.start()).toBeUndefined();
      await desk.complete(agent.run, waitingFor("delegated_issue"));
      expect((await desk.view(taskId)).spec).toMatchObject({
        ...tight,
        trust: false,
        sandbox: "auto",
        checks: ["npm test"],
      });
      agent = await agentAt(desk, null);
    }
    expect(await agent.refusal("create_task", { title: "Level 4" })).toBe("delegation_limit");

    const wide = await agentAt(desk);
    for (let n = 0; n < 20; n++) await wide.tool("create_task", { title: `Idea ${n}`, status: "backlog" });
    expect(await wide.tool("create_task", { title: "Idea 0", status: "backlog" })).toMatchObject({ status: "backlog" });
    expect(await wide.refusal("create_task", { title: "One more" })).toBe("delegation_limit");
    await desk.complete(wide.run, completionOf(reportOf()));
    expect(await desk.start()).toBeUndefined();
  });

  it("refuses a dependency that would close a circle, and keeps the old list", async () => {
    const one = await agentAt(engine);
    const [two, three] = [await agentAt(one.desk), await agentAt(one.desk)];
    await one.tool("set_dependencies", { blockedByTaskIds: [two.id] });
    await two.tool("set_dependencies", { blockedByTaskIds: [three.id] });
    expect(await two.refusal("set_dependencies", { blockedByTaskIds: [one.id] })).toBe("bad_request");
    expect((await two.tool("get_task_context")).blockedBy).toMatchObject([{ id: three.id }]);
  });
});
