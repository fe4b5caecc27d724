import { setTimeout as sleep } from "node:timers/promises";
import * as acp from "@agentclientprotocol/sdk";
import { VERSION } from "../../host/install.ts";
import type { NativeSession, OpenSessionInput, ToolEndpoint } from "../../protocol/backend.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { HarnessProcess } from "../process.ts";
import { failAs } from "./errors.ts";
import type { AcpProfile } from "./profiles.ts";
import { type Asker, REQUESTS } from "./requests.ts";
import { currentModel, type Opened, selectMode, selectModel } from "./settings.ts";
import { converse } from "./turns.ts";

export interface AcpWire extends Asker {
  harness: HarnessProcess;
  profile: AcpProfile;
  /** Every message from the agent but its notifications. */
  incoming: ReadableStream<acp.AnyMessage>;
}

const TOOLS_WAIT_MS = 10_000;

const HELLO: acp.InitializeRequest = {
  protocolVersion: acp.PROTOCOL_VERSION,
  clientInfo: { name: "bulldog", version: VERSION },
  clientCapabilities: {
    elicitation: { form: {} },
    session: { compaction: {} },
    _meta: { terminal_output: true, "github.com/copilot": { events: ["session.error"] } },
  },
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
  method: "session/load" | "session/resume",
): Promise<Opened> {
  if (sessionId === null) return agent.request("session/new", setting).catch(failAs("harness_error"));
  const loaded = await agent.request(method, { ...setting, sessionId }).catch(failAs("resume_failed"));
  return { ...loaded, sessionId };
}

export async function openAcpSession(wire: AcpWire, { tools, resumeId }: OpenSessionInput): Promise<NativeSession> {
  const { launch, profile } = wire;
  const agent = connect(wire);
  const { protocolVersion, agentCapabilities, agentInfo, _meta } = await agent
    .request("initialize", HELLO)
    .catch(failAs("harness_error"));
  if (protocolVersion !== acp.PROTOCOL_VERSION) {
    const versions = `The agent speaks ACP version ${protocolVersion}, and Bulldog version ${acp.PROTOCOL_VERSION}.`;
    throw new BulldogError("harness_error", `${versions} Use a release of the agent that speaks that one.`);
  }
  const canLoad = agentCapabilities?.loadSession === true;
  const canResume = canLoad || Boolean(agentCapabilities?.sessionCapabilities?.resume);
  if (resumeId && !canResume)
    throw new BulldogError("resume_failed", "This agent cannot load an earlier conversation.");
  if (profile.authMethod)
    await agent.request("authenticate", { methodId: profile.authMethod }).catch(failAs("provider_login"));
  const mcpServers = [mcpServer(tools, agentCapabilities?.mcpCapabilities?.http)];
  const setting = { cwd: launch.place.cwd, mcpServers, _meta: profile.meta?.(launch) };
  const opened = await startOrLoad(agent, setting, resumeId, canLoad ? "session/load" : "session/resume");
  const { model } = launch.agent;
  if (model) await selectModel(agent, opened, profile, model);
  await selectMode(agent, opened, profile, launch);
  if (profile.toolsReady)
    await Promise.race([wire.updates.toolsReady.promise, sleep(TOOLS_WAIT_MS, undefined, { ref: false })]);
  wire.updates.sessionId = opened.sessionId;
  const steers = (_meta?.steering as { supported?: boolean } | undefined)?.supported === true;
  return {
    id: opened.sessionId,
    model: model ?? currentModel(opened) ?? null,
    version: String(agentInfo?.version || _meta?.agentVersion || "unknown"),
    canResume,
    ...converse(agent, wire.harness, wire.updates, opened.sessionId, steers),
    close: wire.harness.close,
  };
}
