import * as acp from "@agentclientprotocol/sdk";
import { VERSION } from "../../host/install.ts";
import type { NativeSession, OpenSessionInput, ToolEndpoint, TurnOutcome } from "../../protocol/backend.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { providerFailure } from "../failures.ts";
import type { HarnessProcess } from "../process.ts";
import { classify, failAs } from "./errors.ts";
import type { AcpProfile } from "./profiles.ts";
import { type Asker, REQUESTS } from "./requests.ts";
import { currentModel, type Opened, selectMode, selectModel } from "./settings.ts";

export interface AcpWire extends Asker {
  harness: HarnessProcess;
  profile: AcpProfile;
  /** Every message from the agent but its notifications. */
  incoming: ReadableStream<acp.AnyMessage>;
}

const HELLO: acp.InitializeRequest = {
  protocolVersion: acp.PROTOCOL_VERSION,
  clientInfo: { name: "bulldog", version: VERSION },
  clientCapabilities: { elicitation: { form: {} }, session: { compaction: {} }, _meta: { terminal_output: true } },
};

function mcpServer({ name, url, token, relay }: ToolEndpoint, takesHttp: boolean | undefined): acp.McpServer {
  if (takesHttp) return { type: "http", name, url, headers: [{ name: "Authorization", value: `Bearer ${token}` }] };
  return { ...relay, name, env: Object.entries(relay.env).map(([name, value]) => ({ name, value })) };
}

function connect(wire: AcpWire): acp.ClientContext {
  const client = acp.client({ name: "bulldog" });
  for (const [method, answer] of Object.entries(REQUESTS))
    client.onRequest(
      method,
      (params: unknown) => params,
      ({ params }) => answer(wire, params),
    );
  return client
    .onRequest("*", ({ method }) => {
      wire.updates.activity.unsupported(method);
      throw new acp.RequestError(-32601, "native_runtime_request_unsupported");
    })
    .connect({ readable: wire.incoming, writable: new WritableStream({ write: wire.harness.send }) }).agent;
}

async function startOrLoad(
  agent: acp.ClientContext,
  setting: acp.NewSessionRequest,
  sessionId: string | null,
): Promise<Opened> {
  if (sessionId === null) return agent.request("session/new", setting).catch(failAs("harness_error"));
  const loaded = await agent.request("session/load", { ...setting, sessionId }).catch(failAs("resume_failed"));
  return { ...loaded, sessionId };
}

function outcomeOf({ stopReason }: acp.PromptResponse, error: string | undefined): TurnOutcome {
  if (stopReason === "cancelled") return { state: "interrupted" };
  if (error) return { state: "failed", failure: providerFailure({ message: error }) };
  if (stopReason !== "refusal") return { state: "completed" };
  return { state: "failed", failure: { code: "provider_refused", message: "The model refused to go on." } };
}

function converse(
  agent: acp.ClientContext,
  { harness, updates }: AcpWire,
  sessionId: string,
  steers: boolean,
): Pick<NativeSession, "runTurn" | "steer" | "interrupt"> {
  const say = (text: string): acp.PromptRequest => ({ sessionId, prompt: [{ type: "text", text }] });
  const whileAlive = <T>(answer: Promise<T>): Promise<T> =>
    Promise.race([answer, harness.ended.then((error) => Promise.reject(error))]);
  let isInterrupted = false;
  const runTurn = async (text: string): Promise<TurnOutcome> => {
    isInterrupted = false;
    let used: unknown;
    try {
      const response = await whileAlive(agent.request("session/prompt", say(text)));
      used = (response as { usage?: unknown }).usage ?? response._meta?.usage;
      const outcome = outcomeOf(response, updates.takeError());
      // Some agents end a cancelled turn as they end any other.
      return isInterrupted ? { state: "interrupted" } : outcome;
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
    whileAlive(agent.request("_session/steering", { ...say(text), _meta })).then(
      (answer) => (answer as { outcome?: string } | null)?.outcome === "injected",
      () => false,
    );
  const interrupt = (): Promise<void> => {
    isInterrupted = true;
    return agent.notify("session/cancel", { sessionId });
  };
  return { runTurn, interrupt, ...(steers && { steer }) };
}

export async function openAcpSession(wire: AcpWire, { tools, resumeId }: OpenSessionInput): Promise<NativeSession> {
  const { launch, profile } = wire;
  const agent = connect(wire);
  const { agentCapabilities, agentInfo, _meta } = await agent
    .request("initialize", HELLO)
    .catch(failAs("harness_error"));
  const canResume = agentCapabilities?.loadSession === true;
  if (resumeId && !canResume)
    throw new BulldogError("resume_failed", "This agent cannot load an earlier conversation.");
  if (profile.authMethod)
    await agent.request("authenticate", { methodId: profile.authMethod }).catch(failAs("provider_login"));
  const mcpServers = [mcpServer(tools, agentCapabilities?.mcpCapabilities?.http)];
  const setting = { cwd: launch.place.cwd, mcpServers, _meta: profile.meta?.(launch) };
  const opened = await startOrLoad(agent, setting, resumeId);
  const { model } = launch.agent;
  if (model) await selectModel(agent, opened, model, Boolean(profile.modelFlag ?? profile.modelVariable));
  await selectMode(agent, opened, profile.modes?.[launch.workMode ?? "standard"]);
  wire.updates.sessionId = opened.sessionId;
  const steers = (_meta?.steering as { supported?: boolean } | undefined)?.supported === true;
  return {
    id: opened.sessionId,
    model: model ?? currentModel(opened) ?? null,
    version: String(agentInfo?.version || _meta?.agentVersion || "unknown"),
    canResume,
    ...converse(agent, wire, opened.sessionId, steers),
    close: wire.harness.close,
  };
}
