// What an issue's children may have, whether a tool call or a question made them.
import { describe, expect, it } from "vitest";
import { ENGINES } from "../support/databases.ts";
import { asks, completionOf, Desk, reportOf } from "../support/desk.ts";
import { agentAt, waitingFor } from "./support.ts";

const lent = { harness: "acp", command: ["lent"], home: "preconfigured" };
const expert = (name, fields) => ({ name, agent: lent, expertise: ["postgres"], ...fields });
const asking = (...questions) =>
  reportOf("yielded", { attentionRequests: questions.map((each) => asks("domain_expertise", each)) });
const childrenOf = async (desk, id) =>
  (await desk.db.selectFrom("issues").select("spec_json").where("budget_issue_id", "=", id).execute()).map((row) =>
    JSON.parse(row.spec_json),
  );

describe.each(ENGINES)("children on %s", (engine) => {
  it("get no lent home, and take the names of their agent's variables", async () => {
    const { desk, id, run, tool } = await agentAt(engine, { agent: lent, fallback: [{ ...lent, command: ["spare"] }] });
    await desk.api("/agents", expert("dba", { secrets: ["DB_KEY"] }));
    await tool("create_task", { title: "Mine" });
    await tool("create_task", { title: "Yours", assigneeActorId: "dba" });
    await desk.complete(run, completionOf(asking("Which postgres index?")));
    const children = await childrenOf(desk, id);
    expect(children.map(({ secrets }) => secrets.join()).sort()).toEqual(["", "DB_KEY", "DB_KEY"]);
    expect(JSON.stringify(children)).not.toContain("preconfigured");
  });

  it("on another harness park nobody else for the key that they lack", async () => {
    const { desk, run, tool } = await agentAt(engine);
    const agent = { harness: "codex", command: ["codex"], account: "keyed" };
    await desk.api("/agents", expert("dba", { agent }));
    await tool("create_task", { title: "Part", assigneeActorId: "dba" });
    await desk.complete(run, waitingFor("delegated_issue"));
    const failure = { code: "provider_login", message: "No key." };
    expect((await desk.play(null, { turn: "failed", run: "failed", failure })).spec.agent.name).toBe("dba");
    const id = await desk.issue({ agent });
    expect(await desk.start()).toMatchObject({ issue_id: id });
  });

  it("go only to an agent that reports cost, under a cost limit", async () => {
    const { desk, id, run, refusal } = await agentAt(engine, { limits: { maxCostUsd: 1 } });
    await desk.api("/agents", expert("blind"));
    await desk.api("/agents", expert("priced", { reportsCost: true }));
    expect(await refusal("create_task", { title: "Part", assigneeActorId: "blind" })).toBe("tool_denied");
    await desk.complete(run, completionOf(asking("Which postgres index?")));
    expect(await childrenOf(desk, id)).toMatchObject([{ agent: { name: "priced" } }]);
  });

  it("count towards one cap and need one claim, also when questions make them", async () => {
    const { desk, id, run, tool } = await agentAt(engine);
    await desk.api("/agents", expert("dba"));
    for (let n = 0; n < 19; n++) await tool("create_task", { title: `Idea ${n}`, status: "backlog" });
    await desk.call(run, "completeRun", completionOf(asking("Which postgres index?", "Which postgres type?")));
    await desk.reconcile();
    const { items } = await desk.api(`/issues/${id}/attention-requests`);
    expect(items.map(({ route }) => route).sort()).toEqual(["agent", "recovery"]);

    const other = await Desk.open(engine);
    await other.api("/agents", expert("dba"));
    const alone = await other.issue({ withhold: ["delegation:tasks:create"] });
    await other.play(asking("Which postgres index?"));
    expect(await childrenOf(other, alone)).toEqual([]);
  });

  it("have checks of the agent's own only where that loosens nothing", async () => {
    const open = await agentAt(engine, { contract: { reviewer: "release" } });
    const narrow = await agentAt(open.desk, { permissions: "approve-paperclip" });
    const part = { title: "Part", checks: ["true"] };
    expect(await narrow.refusal("create_task", part)).toBe("tool_denied");
    expect(await open.refusal("create_task", { ...part, status: "backlog" })).toBe("tool_denied");
    const later = await open.tool("create_task", { title: "Later", status: "backlog" });
    expect((await open.desk.view(later.taskId)).spec).toMatchObject({ checks: ["npm test"], review: true });

    await open.tool("create_task", part);
    await open.desk.complete(open.run, waitingFor("delegated_issue"));
    expect((await open.desk.view(open.id)).spec.checks).toEqual(["npm test"]);
  });
});
