import type { ToolEndpoint } from "../../protocol/backend.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { Variables } from "../../protocol/issue.ts";
import type { HarnessLaunch } from "../harnesses.ts";

/** The run's own timeout bounds a call. */
const TOOL_TIMEOUT_SECONDS = 2_000_000;

/** A run's settings, as arguments. They are not put in config.toml, which may be the user's own. */
export function codexConfig(
  { agent, place, usesLogin }: HarnessLaunch,
  tools: ToolEndpoint,
): { args: string[]; env: Variables } {
  const hasKey = place.env.OPENAI_API_KEY !== undefined;
  if (!usesLogin && !hasKey && !agent.baseUrl && !agent.home) {
    throw new BulldogError(
      "provider_login",
      "Codex is not logged in. Run `bulldog setup codex --login`, or set OPENAI_API_KEY.",
    );
  }
  const provider = {
    model_provider: "bulldog",
    "model_providers.bulldog.name": "bulldog",
    "model_providers.bulldog.base_url": agent.baseUrl ?? "https://api.openai.com/v1",
    "model_providers.bulldog.wire_api": "responses",
    ...(hasKey && { "model_providers.bulldog.env_key": "OPENAI_API_KEY" }),
  };
  const settings = {
    check_for_update_on_startup: false,
    // A login shell reads /etc/profile, which on Debian replaces PATH, and with it the toolchains and set-up's `.venv`.
    allow_login_shell: false,
    // Left alone, it waits for an unreachable model until the run's time is up.
    "features.unbounded_connection_retries": false,
    "analytics.enabled": false,
    "feedback.enabled": false,
    ...(agent.home !== "preconfigured" && { "features.plugins": false, "features.apps": false }),
    ...((agent.baseUrl || (hasKey && agent.home !== "preconfigured")) && provider),
    // Unlike dynamic tools, MCP tools are listed afresh when a thread resumes.
    [`mcp_servers.${tools.name}.url`]: tools.url,
    [`mcp_servers.${tools.name}.bearer_token_env_var`]: "BULLDOG_TOOL_TOKEN",
    [`mcp_servers.${tools.name}.required`]: true,
    [`mcp_servers.${tools.name}.tool_timeout_sec`]: TOOL_TIMEOUT_SECONDS,
  };
  const args = Object.entries(settings).flatMap(([key, value]) => ["-c", `${key}=${JSON.stringify(value)}`]);
  return { args: ["app-server", ...args], env: { BULLDOG_TOOL_TOKEN: tools.token } };
}
