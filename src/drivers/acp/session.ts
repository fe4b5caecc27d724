import * as acp from "@agentclientprotocol/sdk";
import * as z from "zod";
import { VERSION } from "../../host/install.ts";
import type { NativeSession, OpenSessionInput, ToolEndpoint, TurnOutcome } from "../../protocol/backend.ts";
import { BulldogError, type Failure, toFailure } from "../../protocol/errors.ts";
import type { Activity } from "../activity.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import type { HarnessProcess } from "../process.ts";

const AUTH_REQUIRED = -32000;

const tokens = z.int().catch(0);
/** Not yet a stable part of ACP. */
const turnUsage = z.object({
  usage: z.object({ inputTokens: tokens, outputTokens: tokens, cachedReadTokens: tokens, cachedWriteTokens: tokens }),
});

export interface AcpWire {
  harness: HarnessProcess;
  /** Every message from the agent but its session updates. */
  incoming: ReadableStream<acp.AnyMessage>;
  activity: Activity;
}

function mcpServer({ name, url, token, relay }: ToolEndpoint, takesHttp: boolean | undefined): acp.McpServer {
  if (takesHttp) return { type: "http", name, url, headers: [{ name: "Authorization", value: `Bearer ${token}` }] };
  return { ...relay, name, env: Object.entries(relay.env).map(([name, value]) => ({ name, value })) };
}

function connect({ harness, incoming, activity }: AcpWire): acp.ClientContext {
  return acp
    .client({ name: "bulldog" })
    .onRequest("session/request_permission", ({ params }) => {
      // Option ids differ between agents, and their kinds do not.
      const option = ["allow_once", "allow_always"].flatMap((kind) =>
        params.options.filter((each) => each.kind === kind),
      )[0];
      return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
    })
    .onRequest("*", ({ method }) => {
      activity.unsupported(method);
      throw new acp.RequestError(-32601, "native_runtime_request_unsupported");
    })
    .connect({ readable: incoming, writable: new WritableStream({ write: harness.send }) }).agent;
}

function classify(error: unknown): Failure {
  if (!(error instanceof acp.RequestError)) return toFailure(error, "harness_error");
  const message = error.data === undefined ? error.message : `${error.message}: ${JSON.stringify(error.data)}`;
  return { code: error.code === AUTH_REQUIRED ? "provider_login" : "harness_error", message };
}

/** Rethrows an error of the opening exchange under `code`, unless it asks for a login. */
function failAs(code?: string): (cause: unknown) => never {
  return (cause) => {
    const failure = classify(cause);
    const needsLogin = failure.code === "provider_login";
    throw new BulldogError(code && !needsLogin ? code : failure.code, failure.message, { cause });
  };
}

async function startOrLoad(
  agent: acp.ClientContext,
  setting: acp.NewSessionRequest,
  sessionId: string | null,
): Promise<acp.NewSessionResponse> {
  if (sessionId === null) return agent.request("session/new", setting).catch(failAs());
  return {
    ...(await agent.request("session/load", { ...setting, sessionId }).catch(failAs("resume_failed"))),
    sessionId,
  };
}

function outcomeOf({ stopReason }: acp.PromptResponse): TurnOutcome {
  if (stopReason === "cancelled") return { state: "interrupted" };
  if (stopReason !== "refusal") return { state: "completed" };
  return { state: "failed", failure: { code: "provider_refused", message: "The model refused to go on." } };
}

async function selectModel(
  agent: acp.ClientContext,
  sessionId: string,
  options: acp.SessionConfigOption[],
  model: string,
): Promise<void> {
  const configId = options.find(({ category }) => category === "model")?.id;
  const request = configId
    ? agent.request("session/set_config_option", { sessionId, configId, value: model })
    : agent.request("session/set_model", { sessionId, modelId: model });
  await request.catch((cause) => {
    throw new BulldogError("provider_model", `The agent did not take the model ${model}: ${classify(cause).message}`, {
      cause,
    });
  });
}

export async function openAcpSession(
  wire: AcpWire,
  launch: HarnessLaunch,
  input: OpenSessionInput,
): Promise<NativeSession> {
  const { harness, activity } = wire;
  const agent = connect(wire);
  const { agentCapabilities, agentInfo } = await agent
    .request("initialize", { protocolVersion: acp.PROTOCOL_VERSION, clientInfo: { name: "bulldog", version: VERSION } })
    .catch(failAs());
  const canResume = agentCapabilities?.loadSession === true;
  const setting = {
    cwd: launch.place.cwd,
    mcpServers: [mcpServer(input.tools, agentCapabilities?.mcpCapabilities?.http)],
  };
  if (input.resumeId && !canResume)
    throw new BulldogError("resume_failed", "This agent cannot load an earlier conversation.");
  const { sessionId, configOptions } = await startOrLoad(agent, setting, input.resumeId);
  if (launch.agent.model) await selectModel(agent, sessionId, configOptions ?? [], launch.agent.model);

  const prompt = async (text: string): Promise<TurnOutcome> => {
    const response = await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
    const used = turnUsage.safeParse(response).data?.usage;
    if (used) {
      const { cachedReadTokens: cacheReadTokens, cachedWriteTokens: cacheWriteTokens, ...fresh } = used;
      input.sink.usage({ scope: "delta", ...fresh, cacheReadTokens, cacheWriteTokens, requests: 1 });
    }
    return outcomeOf(response);
  };
  return {
    id: sessionId,
    model: launch.agent.model ?? null,
    version: agentInfo?.version || "unknown",
    canResume,
    runTurn: (text) =>
      Promise.race([prompt(text), harness.ended.then((error) => Promise.reject(error))])
        .catch((error): TurnOutcome => ({ state: "failed", failure: classify(error) }))
        .finally(() => activity.flush()),
    interrupt: () => agent.notify("session/cancel", { sessionId }),
    close: harness.close,
  };
}
