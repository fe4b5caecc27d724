// The cases for resume, interrupt, steer, permissions and questions.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { dirname, join } from "node:path";
import { type Demands, requireSupport } from "../../drivers/harnesses.ts";
import { findTree, signalProcess } from "../../host/processes.ts";
import type { NativeSession, TurnOutcome } from "../../protocol/backend.ts";
import type { Reply, ReplyStep } from "../scripted-model.ts";
import { FINISH } from "./issues.ts";
import type { Rig } from "./rig.ts";

export const DONE: Reply = { text: "Done." };
const call = (name: string): Reply => ({ call: { name, input: { summary: "A note." } } });

/** Runs a turn that must end well. */
export async function converse(rig: Rig, session: NativeSession, replies: ReplyStep[], text = "Go on."): Promise<void> {
  rig.model.script(replies);
  assert.deepEqual(await session.runTurn(text), { state: "completed" });
}

/** Starts a turn, and returns once it is inside a command that lasts until `socket` closes. */
async function startBusy(rig: Rig, session: NativeSession): Promise<{ turn: Promise<TurnOutcome>; socket: Socket }> {
  const server = createServer((socket) => rig.defer(() => socket.destroy()));
  rig.defer(() => server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  writeFileSync(join(rig.cwd, "hold.cjs"), `require("node:net").connect(${port}, "127.0.0.1").resume();`);
  rig.model.script([{ text: "Starting the long job.", shell: "node hold.cjs" }, DONE, DONE]);
  const turn = session.runTurn("Remember the word heliotrope.");
  const early = turn.then((outcome) => assert.fail(`The command never ran: ${JSON.stringify(outcome)}`));
  const [socket] = await Promise.race([once(server, "connection"), early]);
  return { turn, socket: socket.on("error", () => {}).resume() };
}

export async function resumeAfterKill(rig: Rig): Promise<string> {
  const first = await rig.open({ tool: "old_tool" });
  await converse(rig, first, [{ text: "An early answer." }], "An early question.");
  const { turn } = await startBusy(rig, first);
  for (const member of findTree(rig.mark)) signalProcess(member, "SIGKILL");
  assert.equal((await turn).state, "failed");
  await first.close();

  const before = rig.text;
  const second = await rig.open({ resumeId: first.id, tool: "new_tool" });
  await converse(rig, second, [call("new_tool"), DONE]);
  assert.equal(second.id, first.id);
  assert.match(rig.lastRequest, /An early question.*An early answer/s);
  assert.deepEqual(rig.called, ["new_tool"]);
  assert.equal(rig.text, `${before}Done.`);
  return "yes";
}

export async function interrupt(rig: Rig): Promise<string> {
  const session = await rig.open();
  const { turn, socket } = await startBusy(rig, session);
  const commandEnded = new Promise((resolve) => socket.once("close", resolve));
  assert.equal((await session.probe?.()) ?? true, true);
  await session.interrupt();
  assert.deepEqual(await turn, { state: "interrupted" });
  await commandEnded;
  assert.equal((await session.probe?.()) ?? false, false);
  await converse(rig, session, [DONE]);
  return "yes";
}

export async function steer(rig: Rig): Promise<string> {
  const session = await rig.open();
  if (!session.steer) return "no";
  const { turn, socket } = await startBusy(rig, session);
  assert.equal(await session.steer("Use tabs instead."), true);
  socket.end();
  assert.deepEqual(await turn, { state: "completed" });
  assert.match(rig.lastRequest, /heliotrope.*Use tabs instead/s);
  assert.equal(await session.steer("Too late."), false);
  return "yes";
}

/** A registered harness is refused what it cannot do before anything starts. */
function refused({ target, harness }: Rig, demands: Omit<Demands, "isSandboxed">): string {
  if (!target.driver)
    assert.throws(() => requireSupport(harness, { ...demands, isSandboxed: true }), { code: "mode_unsupported" });
  return "refused";
}

/** Some harnesses end the turn at a denial, and others let the model go on. */
async function tryDenied(rig: Rig, session: NativeSession, reply: Reply): Promise<void> {
  rig.model.script([reply, DONE]);
  assert.notEqual((await session.runTurn("Try it.")).state, "failed");
}

export async function denyAll(rig: Rig): Promise<string> {
  if (!rig.traits.permissionModes.includes("deny-all")) return refused(rig, { permissions: "deny-all" });
  const session = await rig.open({ permissions: "deny-all" });
  const write = rig.target.calls?.write?.(join(rig.cwd, "denied"));
  for (const reply of [{ shell: "echo x > denied" }, call("report_progress"), write])
    if (reply) await tryDenied(rig, session, reply);
  await converse(rig, session, [FINISH, DONE]);
  assert.equal(existsSync(join(rig.cwd, "denied")), false);
  assert.deepEqual({ asked: rig.asked, called: rig.called }, { asked: [], called: ["paperclip_finish"] });
  return "yes";
}

export async function askPermission(rig: Rig): Promise<string> {
  if (!rig.traits.permissionModes.includes("approve-paperclip"))
    return refused(rig, { permissions: "approve-paperclip" });
  const choices = ["allow", "deny"];
  rig.answer = () => ({ type: "permission", choice: choices.shift() ?? "deny" });
  const append = { shell: "echo x >> log" };
  const first = await rig.open({ permissions: "approve-paperclip" });
  await converse(rig, first, [call("report_progress"), append, DONE]);
  assert.deepEqual(rig.called, ["report_progress"]);
  assert.match(JSON.stringify(rig.asked), /^\[{"type":"permission","title":"[^"]*echo x >> log/);
  await first.close();
  // The approval must not carry over to the same command in another process.
  await tryDenied(rig, await rig.open({ permissions: "approve-paperclip", resumeId: first.id }), append);
  assert.equal(rig.asked.length, 2);
  assert.equal(readFileSync(join(rig.cwd, "log"), "utf8"), "x\n");
  return "yes";
}

export async function readsOnly(rig: Rig): Promise<string> {
  if (!rig.traits.permissionModes.includes("approve-reads")) return refused(rig, { permissions: "approve-reads" });
  for (const [path, content] of Object.entries(rig.target.looseSettings ?? {})) {
    mkdirSync(dirname(join(rig.cwd, path)), { recursive: true });
    writeFileSync(join(rig.cwd, path), content);
  }
  rig.answer = () => ({ type: "permission", choice: "deny" });
  const session = await rig.open({ permissions: "approve-reads", tool: "get_task_context" });
  await converse(rig, session, [call("get_task_context"), DONE]);
  assert.deepEqual({ asked: rig.asked, called: rig.called }, { asked: [], called: ["get_task_context"] });
  await tryDenied(rig, session, { shell: "touch denied" });
  assert.equal(existsSync(join(rig.cwd, "denied")), false);
  assert.equal(rig.asked.length, 1);
  return "yes";
}

export async function planMode(rig: Rig): Promise<string> {
  const mentions = (): number => rig.lastRequest.split(/plan mode/i).length;
  // The narrowest mode, since a harness that never asks may not be told of planning at all.
  const standard = await rig.open({ permissions: rig.traits.permissionModes.at(-1) });
  await converse(rig, standard, [DONE]);
  await standard.close();
  const usual = mentions();
  const session = await rig.open({ workMode: "plan" });
  await converse(rig, session, [call("report_progress"), FINISH, DONE]);
  assert.deepEqual(rig.called, ["report_progress", "paperclip_finish"]);
  const isTold = mentions() > usual;
  const { leavePlan } = rig.target.calls ?? {};
  if (leavePlan) {
    await converse(rig, session, [leavePlan, DONE]);
    if (JSON.stringify(leavePlan).includes("My plan")) assert.match(rig.text, /My plan/);
  }
  return isTold ? "its own mode" : "sandbox";
}

export async function question(rig: Rig): Promise<string> {
  const reply = rig.target.calls?.question;
  if (!reply) return "not observed";
  const response = { schema: "paperclip.question_response.v1" as const, answers: { q1: { selectedOptionIds: ["2"] } } };
  rig.answer = () => ({ type: "input", response });
  const blues = (): number => rig.lastRequest.split("Blue").length - rig.lastRequest.split("Red").length;
  let before = 0;
  const ask = (): Reply => {
    before = blues();
    return reply;
  };
  await converse(rig, await rig.open({ workMode: "plan" }), [ask, DONE]);
  assert.match(JSON.stringify(rig.asked), /Which\?.*"label":"Red".*"label":"Blue"/);
  assert.ok(blues() > before, "The model was not told the answer.");
  return "yes";
}

export async function reasoningOff(rig: Rig): Promise<string> {
  if (!rig.traits.skipsReasoning) return refused(rig, { reasoning: "off" });
  const session = await rig.open();
  const settings: string[] = [];
  for (const reasoning of [undefined, "off", undefined] as const) {
    rig.model.script([DONE]);
    await session.runTurn("Go on.", { reasoning });
    const { body } = rig.model.requests.at(-1) ?? {};
    settings.push(JSON.stringify([body?.reasoning, body?.reasoning_effort, body?.thinking]));
  }
  assert.notEqual(settings[1], settings[0]);
  assert.equal(settings[2], settings[0]);
  return "yes";
}
