import type { AgentView, NewAgent } from "../protocol/agents.ts";
import type { EnvironmentView, NewEnvironment, ProbeRequest } from "../protocol/environments.ts";
import type { RunnerView } from "../protocol/place.ts";
import type { SettingKey, Settings } from "../protocol/settings.ts";
import type { BudgetsView, UsageRow } from "../protocol/spend.ts";
import type { GcOutcome, GcRequest } from "../protocol/upkeep.ts";
import type { RunView, ServerStatus } from "../protocol/views.ts";
import type { DeliveryView, NewWebhook, WebhookView } from "../protocol/webhooks.ts";
import { AccessClient } from "./access.ts";

const agentPath = (name: string): string => `/agents/${encodeURIComponent(name)}`;
const webhookPath = (id: string): string => `/webhooks/${encodeURIComponent(id)}`;

/** The part of the client that is about the server and what it runs on, and not about one issue. */
export class OperationsClient extends AccessClient {
  status(): Promise<ServerStatus> {
    return this.json("/status");
  }

  getSettings(): Promise<Settings> {
    return this.json("/settings");
  }

  /** A value may also be text, such as "5M" or "off". Null puts a setting back to its default. */
  changeSettings(change: { [Key in SettingKey]?: Settings[Key] | string | null }): Promise<Settings> {
    return this.json("/settings", change);
  }

  listAgents(): Promise<AgentView[]> {
    return this.json("/agents");
  }

  getAgent(name: string): Promise<AgentView> {
    return this.json(agentPath(name));
  }

  addAgent(agent: NewAgent): Promise<AgentView> {
    return this.json("/agents", agent);
  }

  replaceAgent(agent: NewAgent): Promise<AgentView> {
    return this.json(agentPath(agent.name), agent);
  }

  actOnAgent(name: string, action: "pause" | "resume" | "remove"): Promise<AgentView> {
    return this.json(`${agentPath(name)}/${action}`, {});
  }

  listRunners(): Promise<RunnerView[]> {
    return this.json("/runners");
  }

  /** The latest runs of all issues, newest first. */
  listRuns({ limit = 50 }: { limit?: number } = {}): Promise<(RunView & { issueKey: string; agent: string })[]> {
    return this.json(`/heartbeat-runs?limit=${limit}`);
  }

  listWebhooks(): Promise<WebhookView[]> {
    return this.json("/webhooks");
  }

  /** No later call gives the signing secret again. */
  addWebhook(webhook: NewWebhook): Promise<WebhookView & { secret: string }> {
    return this.json("/webhooks", webhook);
  }

  testWebhook(id: string): Promise<{ error: string | null }> {
    return this.json(`${webhookPath(id)}/test`, {});
  }

  retryWebhook(id: string): Promise<{ queued: number }> {
    return this.json(`${webhookPath(id)}/retry`, {});
  }

  removeWebhook(id: string): Promise<WebhookView> {
    return this.json(`${webhookPath(id)}/remove`, {});
  }

  listDeliveries({ failed = false }: { failed?: boolean } = {}): Promise<DeliveryView[]> {
    return this.json(`/webhook-deliveries?failed=${failed}`);
  }

  getBudgets(): Promise<BudgetsView> {
    return this.json("/budgets");
  }

  /** Use by day, agent and mode, oldest first. */
  getUsage({ days = 30 }: { days?: number } = {}): Promise<UsageRow[]> {
    return this.json(`/usage?days=${days}`);
  }

  /** Starts no more runs, and stops the server once those under way have ended. */
  drain(): Promise<ServerStatus> {
    return this.json("/drain", {});
  }

  gc(request: GcRequest = {}): Promise<GcOutcome> {
    return this.json("/gc", request);
  }

  listEnvironments(): Promise<EnvironmentView[]> {
    return this.json("/environments");
  }

  addEnvironment(environment: NewEnvironment): Promise<EnvironmentView> {
    return this.json("/environments", environment);
  }

  removeEnvironment(name: string): Promise<EnvironmentView> {
    return this.json("/environments/remove", { on: name });
  }

  probeEnvironment(request: ProbeRequest): Promise<EnvironmentView> {
    return this.json("/environments/probe", request);
  }
}
