// The session runtime's side of a person's input, against a harness that the test plays.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { deferred } from "../../src/protocol/deferred.ts";
import { executeSession } from "../../src/runner/runtime.ts";
import { callMcpTool } from "../../src/testing/scripted-tools.ts";
import { emptyDatabase, openedRun } from "../support/databases.ts";

const PERMISSION = { type: "permission", title: "rm -rf build", choices: [{ key: "allow", label: "Allow" }] };

/** `turn` gets the prompt and the session's `sink`, `finish` and `command`, and returns how the turn ends. */
async function play(turn, { steer, input, ...options } = {}) {
  const db = await (await emptyDatabase("sqlite"))();
  const { port, identity } = await openedRun(db);
  const seen = { prompts: [], events: [] };
  let obey = null;
  const command = (type, payload) => obey({ type, payload });
  const openSession = async ({ sink, tools }) => {
    const server = { url: tools.url, headers: [{ name: "authorization", value: `Bearer ${tools.token}` }] };
    const finish = () => callMcpTool(server, "paperclip_finish", { summary: "Done." });
    const interrupted = deferred();
    return {
      ...{ id: "conversation", model: null, version: "1", canResume: true, steer },
      async runTurn(text) {
        seen.prompts.push(text);
        return (
          (await turn({ sink, finish, command, seen, interrupted: interrupted.promise })) ?? { state: "completed" }
        );
      },
      interrupt: async () => interrupted.resolve({ state: "interrupted" }),
      close: async () => {},
    };
  };
  const completion = await executeSession({
    port: { ...port, appendEvents: (events) => port.appendEvents(events).finally(() => seen.events.push(...events)) },
    backend: { kind: "test", openSession },
    input: {
      ...{ identity, envelope: { brief: "Brief", update: null }, contract: { revision: "1", criterionIds: [] } },
      ...{ conversation: null, timeoutMs: 60_000, tokensLeft: 1, ...input },
    },
    onCommand: (handler) => {
      obey = handler;
    },
    ...options,
  });
  const receipts = seen.events.filter(({ eventType }) => eventType === "interaction.response.delivered");
  return {
    ...completion,
    ...seen,
    db,
    receipts: receipts.map(({ payload }) => `${payload.messageIds} ${payload.how}`),
  };
}

const message = (messageId, fields) => ({ messageId, text: `Text ${messageId}`, ...fields });

describe("a session", () => {
  it("steers until the report, and leaves unread what comes after it", async () => {
    const steered = [];
    const turn = async ({ command, finish }) => {
      await command("turn.steer", message("a"));
      await command("turn.steer", message("held", { isHeld: true }));
      await finish();
      await command("turn.steer", message("late"));
    };
    const { receipts } = await play(turn, { steer: async (text) => steered.push(text) > 0 });
    expect({ steered, receipts }).toEqual({ steered: ["Text a"], receipts: ["a steered"] });
  });

  it("opens the next turn with what the harness would not take", async () => {
    const turn = ({ command, finish, seen }) =>
      (seen.prompts.length === 1 ? command("turn.steer", message("a")) : finish()).then(() => {});
    const { prompts, receipts } = await play(turn, { steer: async () => false });
    expect({ prompts, receipts }).toEqual({ prompts: ["Brief", "Text a"], receipts: ["a prompted"] });
  });

  it("leaves a message unread if its turn fails before the model is heard from", async () => {
    const failure = { code: "provider_quota", message: "No quota." };
    const { prompts, receipts } = await play(() => ({ state: "failed", failure }), {
      input: { unread: [message("a")] },
    });
    expect({ prompts, receipts }).toEqual({ prompts: ["Brief\n\nText a"], receipts: [] });
  });

  it("leaves waiting for a person out of its timeout, which still binds afterwards", async () => {
    let answer = null;
    const turn = async ({ sink, command, seen, interrupted }) => {
      const asked = sink.ask(PERMISSION);
      await sleep(2200);
      const { requestId } = seen.events.find(({ eventType }) => eventType === "runtime_request.created").payload
        .request;
      await command(
        "request.resolve",
        message("a", { requestId, answers: { permission: { selectedOptionIds: ["allow"] } } }),
      );
      answer = await asked;
      return interrupted;
    };
    const { failure, receipts } = await play(turn, { input: { timeoutMs: 2000 } });
    expect(answer).toEqual({ type: "permission", choice: "allow" });
    expect({ code: failure.code, receipts }).toEqual({ code: "run_timeout", receipts: ["a answered"] });
  });

  it("yields when nobody answers, denying the harness and keeping the question", async () => {
    let answer = null;
    const turn = async ({ sink }) => {
      answer = await sink.ask(PERMISSION);
    };
    const { result, terminal, db } = await play(turn, { patienceMs: 1 });
    expect(answer).toEqual({ type: "cancelled" });
    expect([terminal.runTerminalState, result.continuation.kind]).toEqual(["succeeded", "response_wake"]);
    expect(await db.selectFrom("interactions").select("state").execute()).toEqual([{ state: "pending" }]);
  });

  it("withdraws a request whose turn has ended", async () => {
    const { db } = await play(({ sink, finish }) => void sink.ask(PERMISSION) ?? finish().then(() => {}));
    expect(await db.selectFrom("interactions").select("state").execute()).toEqual([{ state: "withdrawn" }]);
  });
});
