// One run's settings for OpenCode. They travel in its environment, so no file of the user's is rewritten.
import type { ToolEndpoint } from "../../protocol/backend.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { Variables } from "../../protocol/issue.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import { mustAsk } from "../permissions.ts";
import type { KeyProxy, Upstream } from "./key-proxy.ts";

/** The model variant that a turn without reasoning names. */
export const NO_REASONING = "bulldog-no-reasoning";
const CUSTOM = "bulldog";
/** The run's own timeout bounds a call. */
const TOOL_TIMEOUT_MS = 2_000_000_000;

/** The providers whose key the proxy can hold. */
const PROVIDERS = new Map<string, { key: string; url?: string; noReasoning?: object }>([
  [CUSTOM, { key: "OPENAI_API_KEY" }],
  ["openai", { key: "OPENAI_API_KEY", url: "https://api.openai.com/v1" }],
  [
    "anthropic",
    { key: "ANTHROPIC_API_KEY", url: "https://api.anthropic.com/v1", noReasoning: { thinking: { type: "disabled" } } },
  ],
  [
    "openrouter",
    { key: "OPENROUTER_API_KEY", url: "https://openrouter.ai/api/v1", noReasoning: { reasoning: { enabled: false } } },
  ],
]);

export interface Model {
  providerID: string;
  modelID: string;
}

/** Undefined leaves the choice to OpenCode, which without a login would send the code to a free model. */
export function modelOf({ agent: { model, baseUrl, home }, usesLogin }: HarnessLaunch): Model | undefined {
  if (model && baseUrl) return { providerID: CUSTOM, modelID: model };
  if (!model && !baseUrl && (usesLogin || home)) return undefined;
  const [, providerID, modelID] = /^([^/]+)\/(.+)$/.exec(model ?? "") ?? [];
  if (providerID && modelID) return { providerID, modelID };
  const form = baseUrl ? "with --base-url" : "as provider/id, such as openrouter/qwen/qwen3-coder";
  throw new BulldogError("provider_model", `OpenCode needs --model ${form}.`);
}

export function upstreamOf({ agent, place: { env } }: HarnessLaunch, model: Model | undefined): Upstream | undefined {
  const provider = model && PROVIDERS.get(model.providerID);
  const key = provider && env[provider.key];
  const url = agent.baseUrl ?? (key && provider.url);
  return model && url ? { url, key, model: model.modelID, env } : undefined;
}

function providerSettings({ providerID, modelID }: Model, proxy: KeyProxy | undefined): object {
  const variants = { [NO_REASONING]: PROVIDERS.get(providerID)?.noReasoning ?? { reasoningEffort: "none" } };
  const custom = providerID === CUSTOM;
  const modalities = { input: ["text", "image"], output: ["text"] };
  return {
    model: `${providerID}/${modelID}`,
    small_model: `${providerID}/${modelID}`,
    enabled_providers: [providerID],
    provider: {
      [providerID]: {
        ...(custom && { npm: "@ai-sdk/openai-compatible" }),
        ...(proxy && { options: { baseURL: proxy.url, apiKey: proxy.token } }),
        // OpenCode refuses a model that it has not been told of.
        models: { [modelID]: { variants, ...(custom && { modalities }) } },
      },
    },
  };
}

export function environmentFor(
  launch: HarnessLaunch,
  { name, url, token }: ToolEndpoint,
  model: Model | undefined,
  proxy: KeyProxy | undefined,
): Variables {
  const { agent, place, usesLogin, permissions = "approve-all" } = launch;
  const headers = { Authorization: `Bearer ${token}` };
  const config = {
    ...(model && providerSettings(model, proxy)),
    share: "disabled",
    snapshot: false,
    permission: { "*": mustAsk(launch) ? "ask" : "allow", question: "allow", todowrite: "allow", plan_exit: "deny" },
    experimental: { continue_loop_on_deny: true },
    mcp: { [name]: { type: "remote", url, headers, oauth: false, timeout: TOOL_TIMEOUT_MS } },
  };
  const keys = [...PROVIDERS.values()].map(({ key }) => key);
  const isOwnHome = agent.home === "preconfigured";
  const switches = {
    OPENCODE_PURE: !isOwnHome,
    OPENCODE_DISABLE_MODELS_FETCH: !isOwnHome,
    // The default plugins are what refreshes a subscription.
    OPENCODE_DISABLE_DEFAULT_PLUGINS: !usesLogin,
    // The checkout's own settings could allow what the run's mode does not.
    OPENCODE_DISABLE_PROJECT_CONFIG: permissions !== "approve-all",
  };
  return Object.fromEntries([
    ...Object.entries(place.env).filter(([variable]) => !keys.includes(variable)),
    ...Object.entries(switches).flatMap(([variable, isOn]) => (isOn ? [[variable, "1"]] : [])),
    ["OPENCODE_CONFIG_CONTENT", JSON.stringify(config)],
  ]);
}
