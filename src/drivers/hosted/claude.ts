// Claude Managed Agents: a session on one version of an agent, in one environment, under a budget that Anthropic enforces.
import { setTimeout as sleep } from "node:timers/promises";
import type Anthropic from "@anthropic-ai/sdk";
import type { BetaManagedAgentsAgent as Agent } from "@anthropic-ai/sdk/resources/beta/agents/agents";
import * as z from "zod";
import { loadOptional } from "../../host/optional.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { dollars } from "../../protocol/units.ts";
import { retryTime } from "../failures.ts";
import { ClaudeSession, costOf, unless } from "./claude-session.ts";
import {
  type Access,
  cannotResume,
  type HostedRun,
  type RemoteSession,
  readSettings,
  type Service,
} from "./service.ts";

const SETTINGS = {
  agent: z.string("Name an agent's id").min(1),
  environment: z.string("Name an environment's id").min(1),
  budget: dollars.prefault("20"),
};
const LONGEST_WAIT_SECONDS = 30;
const HALT_POLLS = 40;

/** The SDK sleeps for as long as Retry-After says. A long wait is the server's, where it holds no run open. */
const impatientFetch: typeof fetch = async (...request) => {
  const response = await fetch(...request);
  const until = retryTime(response.headers.get("retry-after") ?? undefined) ?? 0;
  if (response.ok || until - Date.now() / 1000 < LONGEST_WAIT_SECONDS) return response;
  const headers = { ...Object.fromEntries(response.headers), "x-should-retry": "false" };
  return new Response(response.body, { status: response.status, headers });
};

async function halt({ sessions }: Anthropic.Beta, id: string): Promise<void> {
  for (let poll = 0; poll < HALT_POLLS; poll++) {
    const status = (await sessions.retrieve(id).catch(unless(404)))?.status;
    if (status !== "running" && status !== "rescheduling") return;
    if (poll === 0) await sessions.events.send(id, { events: [{ type: "user.interrupt" }] });
    await sleep(Math.min(50 * 2 ** poll, 500));
  }
  throw new Error("It did not obey an interrupt.");
}

async function open(
  beta: Anthropic.Beta,
  agent: Agent,
  { environment, budget }: { environment: string; budget: number },
  run: HostedRun,
): Promise<RemoteSession> {
  const { sessions } = beta;
  // Nothing here could answer a custom tool that is not Bulldog's.
  const tools = [
    ...agent.tools.filter(({ type }) => type !== "custom"),
    ...run.tools.map(({ name, description = name, inputSchema }) => ({
      type: "custom" as const,
      ...{ name, description, input_schema: inputSchema },
    })),
  ];
  const ceiling = (spentUsd: number): Anthropic.Beta.BetaManagedAgentsBudgetLimit => {
    const cents =
      Math.round(100 * spentUsd) + Math.max(1, Math.round(100 * Math.min(budget, run.costLeftUsd ?? budget)));
    return { type: "limit", max_list_cost: { amount: String(cents), currency: "USD" } };
  };
  if (!run.resumeId) {
    const { id } = await sessions.create({
      agent: { type: "agent_with_overrides", id: agent.id, version: agent.version, tools },
      environment_id: environment,
      budget: ceiling(0),
      metadata: { created_by: "bulldog" },
    });
    return new ClaudeSession(sessions, id, run);
  }
  await halt(beta, run.resumeId);
  const old = await sessions.retrieve(run.resumeId).catch(unless(404));
  if (!old || old.archived_at || old.status === "terminated") throw cannotResume("has ended");
  const session = new ClaudeSession(sessions, old.id, run);
  if (!(await session.readPast())) throw cannotResume("never got the task");
  await sessions.update(old.id, { agent: { tools }, budget: ceiling(costOf(old.usage) ?? 0) });
  return session;
}

export function claudeManaged(access: Access): Service {
  const settings = readSettings(SETTINGS, access);
  const sdk = loadOptional<typeof import("@anthropic-ai/sdk")>("@anthropic-ai/sdk");
  const apiKey = access.login.ANTHROPIC_API_KEY;
  if (!apiKey) throw new BulldogError("provider_login", "Claude Managed Agents needs a key. Set ANTHROPIC_API_KEY.");
  const baseURL = access.baseUrl ?? "https://api.anthropic.com";
  const patience = { maxRetries: 4, timeout: 30_000, fetch: impatientFetch };
  const { beta } = new sdk.Anthropic({ apiKey, authToken: null, baseURL, ...patience });
  let agent: Agent;
  return {
    maxCalls: settings.calls,
    async describe() {
      // A version of an agent never changes, so an issue keeps its own. An environment has no versions.
      const version = Number(access.hosted.version) || undefined;
      const [found, { config }] = await Promise.all([
        beta.agents.retrieve(settings.agent, { version }),
        beta.environments.retrieve(settings.environment),
      ]);
      agent = found;
      return { version: String(agent.version), model: agent.model.id, definition: [agent.id, agent.version, config] };
    },
    open: (run) => open(beta, agent, settings, run),
    halt: (id) => halt(beta, id),
    // Deleting would take the agent's files and history with it.
    release: async (id) => void (await beta.sessions.archive(id).catch(unless(404))),
    explain(error) {
      if (!(error instanceof sdk.APIError)) return error;
      const said = error.error?.error?.message ?? error.message;
      const isRefused = error.status === 401 || error.status === 403;
      return {
        message: `Anthropic: ${said}${isRefused ? " Check ANTHROPIC_API_KEY." : ""}`,
        cause: isRefused ? 401 : error.status,
        resetsAt: retryTime(error.headers?.get("retry-after") ?? undefined),
      };
    },
  };
}
