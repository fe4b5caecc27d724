// AWS AgentCore: a session of a harness, which has a microVM while it works and keeps its conversation in a Memory.
import type { BedrockAgentCore, HarnessTool } from "@aws-sdk/client-bedrock-agentcore";
import type { Harness } from "@aws-sdk/client-bedrock-agentcore-control";
import * as z from "zod";
import { BulldogError } from "../../protocol/errors.ts";
import { runTurn } from "./agentcore-turn.ts";
import { explainAws, loadAws, whenFree, workloadIdentity } from "./aws.ts";
import {
  type Access,
  cannotResume,
  type HostedRun,
  type RemoteSession,
  readSettings,
  type Service,
} from "./service.ts";

const HARNESS_ARN = /^arn:[\w-]+:bedrock-agentcore:([a-z0-9-]+):\d{12}:harness\/([\w-]+)$/;
const SETTINGS = { harness: z.string("Name a harness's ARN").regex(HARNESS_ARN, "Expected a harness's ARN") };

const briefly = (): { abortSignal: AbortSignal } => ({ abortSignal: AbortSignal.timeout(30_000) });

function unlessGone(error: Error): undefined {
  if (error.name !== "ResourceNotFoundException") throw error;
}

/** Each session is its own actor, so that no issue remembers another's work. */
function memoryOf(
  { memory }: Harness,
  id: string,
): { memoryId: string; actorId: string; sessionId: string } | undefined {
  const memoryId = (memory?.agentCoreMemoryConfiguration ?? memory?.managedMemoryConfiguration)?.arn?.split("/").at(-1);
  return memoryId ? { memoryId, actorId: id, sessionId: id } : undefined;
}

async function open(
  client: BedrockAgentCore,
  harness: Harness,
  halt: Service["halt"],
  run: HostedRun,
): Promise<RemoteSession> {
  const id = run.resumeId ?? `bulldog-${crypto.randomUUID()}`;
  if (run.resumeId) {
    // AgentCore takes any id, and would start from nothing without a word.
    const memory = memoryOf(harness, id);
    const kept = memory && (await client.listEvents({ ...memory, maxResults: 1 }).catch(unlessGone));
    if (!kept?.events?.length) throw cannotResume("is not in the harness's memory");
    await halt(id);
  }
  const ours = run.tools.map(
    ({ name, description = name, inputSchema }): HarnessTool => ({
      ...{ type: "inline_function", name },
      config: { inlineFunction: { description, inputSchema: inputSchema as never } },
    }),
  );
  const { tools = [], allowedTools = [] } = harness;
  const isRestricted = allowedTools.length > 0 && !allowedTools.includes("*");
  const request = {
    ...{ harnessArn: harness.arn, runtimeSessionId: id, actorId: id },
    // Nothing here could answer an inline function that is not Bulldog's.
    tools: [...tools.filter(({ type }) => type !== "inline_function"), ...ours],
    // A bare name matches only a built-in tool.
    allowedTools: isRestricted ? [...allowedTools, ...run.tools.map(({ name }) => `@*/${name}`)] : undefined,
  };
  const line = { client, request, run, maxIterations: harness.maxIterations, halt: () => halt(id) };
  return { id, turn: (text, signal) => runTurn(line, text, signal) };
}

export function agentCore(access: Access): Service {
  const { harness: arn, calls } = readSettings(SETTINGS, access);
  const [, region = "", harnessId] = HARNESS_ARN.exec(arn) ?? [];
  const credentials = workloadIdentity(access.login, region);
  const config = { region, credentials, endpoint: access.baseUrl, ignoreConfiguredEndpointUrls: true, maxAttempts: 4 };
  const sdk = loadAws("client-bedrock-agentcore");
  const client = new sdk.BedrockAgentCore(config);
  const control = new (loadAws("client-bedrock-agentcore-control").BedrockAgentCoreControl)(config);
  const find = async (): Promise<Harness> => (await control.getHarness({ harnessId }, briefly())).harness as Harness;
  // The runtime under a harness refuses calls of its own, and is reached by the harness's ARN.
  const halt = async (runtimeSessionId: string): Promise<void> => {
    await whenFree(() => client.stopRuntimeSession({ agentRuntimeArn: arn, runtimeSessionId }, briefly())).catch(
      unlessGone,
    );
  };
  let harness: Harness;
  return {
    maxCalls: calls,
    async describe() {
      harness = await find();
      const { status, harnessVersion, updatedAt, model = {}, failureReason = "" } = harness;
      if (status !== "READY") throw new BulldogError("provider_error", `The harness is ${status}. ${failureReason}`);
      const version = harnessVersion ?? String(updatedAt?.toJSON());
      const [named] = Object.values<{ modelId?: string }>(model);
      return { version, model: named?.modelId ?? "unknown", definition: [harness.arn, version] };
    },
    open: (run) => open(client, harness, halt, run),
    halt,
    async release(id) {
      const found = await find().catch(unlessGone);
      const memory = found && memoryOf(found, id);
      if (!memory) return;
      const eventIds: (string | undefined)[] = [];
      const pages = sdk.paginateListEvents({ client, pageSize: 100 }, { ...memory, includePayloads: false }, briefly());
      for await (const { events = [] } of pages) eventIds.push(...events.map(({ eventId }) => eventId));
      for (const eventId of eventIds) await client.deleteEvent({ ...memory, eventId }, briefly()).catch(unlessGone);
    },
    explain: explainAws,
  };
}
