// The tool authorization suite. Its table is written out, so that it does not trust the catalog that it checks.
import assert from "node:assert/strict";
import type { Claim } from "../../protocol/claims.ts";
import type { ControlPlanePort } from "../../protocol/port.ts";
import type { Grant, ToolName, ToolResult } from "../../protocol/tools.ts";
import { type ConformanceCase, completion } from "./bench.ts";

export interface ToolSubject {
  /** Open, on a new run that has the grant. */
  port: Required<Pick<ControlPlanePort, "callTool" | "completeRun">>;
  /** A task that exists in another company. */
  foreignTaskId: string;
}

interface Caller extends ToolSubject {
  call(name: string, input?: Record<string, unknown>, callId?: string): Promise<ToolResult>;
  /** `ok`, or the code that the refusal's text starts with. */
  code(name: string, input?: Record<string, unknown>): Promise<string>;
}

type Case = [name: string, grant: Partial<Grant>, use: (caller: Caller) => Promise<void>];

const BY_CLAIM: Record<Claim, ToolName[]> = {
  "discovery:tasks:read": ["search_tasks"],
  "discovery:agents:read": ["list_agents", "get_agent"],
  "delegation:tasks:create": ["create_task"],
  "dependencies:write": ["set_dependencies"],
  "governance:approvals:read": ["list_approvals", "get_approval"],
  "governance:approvals:request": ["request_approval"],
  "governance:approvals:comment": ["comment_on_approval"],
  "control_plane:wakes": ["schedule_wake"],
};
const ACTING: ToolName[] = ["create_task", "set_dependencies", "request_approval", "schedule_wake"];
const WRITING: ToolName[] = ["write_document", "register_deliverable"];
const PROBED = [...Object.values(BY_CLAIM).flat(), ...WRITING, "get_task_context", "report_progress"];

/** Leave is checked before input, so an empty input tells a denied tool from any other. */
const denies =
  (expected: ToolName[]): Case[2] =>
  async ({ code }) => {
    const denied: string[] = [];
    for (const name of PROBED) if ((await code(name)) === "tool_denied") denied.push(name);
    assert.deepEqual(denied.sort(), expected.toSorted());
  };

async function leavesNoTrace({ call, code }: Caller): Promise<void> {
  assert.equal(
    await code("write_document", { key: "smuggled", title: "A", body: "B", mode: "standard" }),
    "tool_denied",
  );
  assert.equal(await code("list_documents"), "ok");
  assert.doesNotMatch((await call("list_documents")).text, /smuggled/);
}

async function setsNoStatus({ code }: Caller): Promise<void> {
  for (const name of ["finish_task", "update_task", "decide_approval", "constructor"])
    assert.equal(await code(name, { status: "done" }), "tool_unknown", name);
}

async function hidesForeigners({ call, code, foreignTaskId }: Caller): Promise<void> {
  for (const id of [foreignTaskId, crypto.randomUUID()]) {
    assert.equal(await code("set_dependencies", { blockedByTaskIds: [id] }), "not_found");
    assert.equal(await code("create_task", { title: "Child", blockedByTaskIds: [id] }), "not_found");
  }
  for (const name of ["search_tasks", "get_task_context"]) {
    const { text, isError } = await call(name, { taskId: foreignTaskId, issueId: foreignTaskId });
    assert.ok(!isError && !text.includes(foreignTaskId), text);
  }
}

async function actsOnce({ call, code }: Caller): Promise<void> {
  const note = { body: "Only once", idempotencyKey: "key" };
  const first = await call("report_progress", note, "call");
  assert.equal((await call("report_progress", note, "call")).text, first.text);
  assert.equal((await call("report_progress", note)).text, first.text);
  assert.equal(await code("report_progress", { ...note, body: "Other" }), "idempotency_conflict");
  await assert.rejects(call("report_progress", { body: "Other" }, "call"), { code: "tool_call_replay_conflict" });
  assert.deepEqual((await call("get_task_history")).text.match(/Only once|Other/g), ["Only once"]);
}

async function endsWithRun({ port, code }: Caller): Promise<void> {
  assert.equal(await code("get_task_context"), "ok");
  await port.completeRun(completion());
  assert.equal(await code("get_task_context"), "task_not_owned");
  assert.equal(await code("report_progress", { body: "Late" }), "task_not_owned");
}

const CASES: Case[] = [
  ["standard mode", {}, denies([])],
  ["plan mode", { mode: "plan" }, denies(ACTING)],
  ["ask mode", { mode: "ask" }, denies([...ACTING, ...WRITING])],
  ...Object.entries(BY_CLAIM).map(
    ([claim, tools]): Case => [`without ${claim}`, { withhold: [claim as Claim] }, denies(tools)],
  ),
  ["a denied call has no effect", { mode: "ask" }, leavesNoTrace],
  ["no tool sets a status or decides", {}, setsNoStatus],
  ["another company's task does not exist", {}, hidesForeigners],
  ["a repeated call acts once", {}, actsOnce],
  ["authority ends with the run", {}, endsWithRun],
];

/** What a control plane must refuse an agent. Each case calls `start` once, for a run of its own. */
export const toolConformance: ConformanceCase<(grant: Grant) => ToolSubject | Promise<ToolSubject>>[] = CASES.map(
  ([name, grant, use]) => ({
    name,
    async run(start) {
      const subject = await start({ mode: "standard", withhold: [], ...grant });
      const call: Caller["call"] = (tool, input = {}, callId = crypto.randomUUID()) =>
        subject.port.callTool({ callId, name: tool, input });
      const code: Caller["code"] = (tool, input) =>
        call(tool, input).then(({ isError, text }) => (isError ? text.replace(/:.*/s, "") : "ok"));
      await use({ ...subject, call, code });
    },
  }),
);
