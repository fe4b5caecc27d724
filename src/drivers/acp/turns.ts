import type { ClientContext, PromptRequest, PromptResponse } from "@agentclientprotocol/sdk";
import type { NativeSession, TurnOptions, TurnOutcome } from "../../protocol/backend.ts";
import { providerFailure } from "../failures.ts";
import type { HarnessProcess } from "../process.ts";
import { classify } from "./errors.ts";
import type { TurnFacts, Updates } from "./updates.ts";

function outcomeOf({ stopReason }: PromptResponse, { error, wasDenied, wasInterrupted }: TurnFacts): TurnOutcome {
  // Some agents end a cancelled turn as they end any other, and some cancel a turn to end it at a denial.
  if (wasInterrupted || (stopReason === "cancelled" && !wasDenied)) return { state: "interrupted" };
  if (error) return { state: "failed", failure: providerFailure(error) };
  if (stopReason !== "refusal") return { state: "completed" };
  return { state: "failed", failure: { code: "provider_refused", message: "The model refused to go on." } };
}

export function converse(
  agent: ClientContext,
  harness: HarnessProcess,
  updates: Updates,
  sessionId: string,
  steers: boolean,
): Pick<NativeSession, "runTurn" | "steer" | "interrupt"> {
  const say = (text: string): PromptRequest => ({ sessionId, prompt: [{ type: "text", text }] });
  const whileSound = <T>(answer: Promise<T>): Promise<T> =>
    Promise.race([answer, updates.substituted.promise, harness.ended.then((error) => Promise.reject(error))]);
  const runTurn = async (text: string, { reasoning }: TurnOptions = {}): Promise<TurnOutcome> => {
    if (reasoning)
      return { state: "failed", failure: { code: "mode_unsupported", message: "ACP cannot switch reasoning off." } };
    updates.turn = {};
    let used: unknown;
    try {
      const response = await whileSound(agent.request("session/prompt", say(text)));
      used = (response as { usage?: unknown }).usage ?? response._meta?.usage;
      return outcomeOf(response, updates.turn);
    } catch (error) {
      return { state: "failed", failure: classify(error) };
    } finally {
      updates.usage.settle(used);
      updates.activity.end();
    }
  };
  // Left to itself, the agent would start a turn of its own with text that comes too late.
  const _meta = { steering: { idleBehavior: "promptRequired" } };
  const steer = (text: string): Promise<boolean> =>
    whileSound(agent.request("_session/steering", { ...say(text), _meta })).then(
      (answer) => (answer as { outcome?: string } | null)?.outcome === "injected",
      () => false,
    );
  const interrupt = (): Promise<void> => {
    updates.turn.wasInterrupted = true;
    return agent.notify("session/cancel", { sessionId });
  };
  return { runTurn, interrupt, ...(steers && { steer }) };
}
