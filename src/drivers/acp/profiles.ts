// What sets each ACP harness apart. A new one is one more entry here.
import type { Variables } from "../../protocol/issue.ts";
import type { WorkMode } from "../../protocol/modes.ts";
import type { Harness, HarnessLaunch } from "../harnesses.ts";
import type { ToolFields } from "./tool-calls.ts";

export interface AcpProfile extends Partial<Pick<Harness, "program" | "keys" | "reportsCost" | "permissionModes">> {
  /** What follows the user's command. A model that `modelFlag` passes goes before them, after `leading`. */
  args?: string[];
  leading?: string[];
  env?: Variables;
  /** How the model is named at the start. With neither, it is chosen over the protocol. */
  modelFlag?: string;
  modelVariable?: string;
  /**
   * Set for a harness whose sessions show a nickname for their model. A model whose id matches is then checked
   * against each answer instead, and any other is an alias that the harness is meant to resolve.
   */
  fullModelId?: RegExp;
  /** The variables that point the harness at another endpoint. */
  endpoint?(url: string): Variables;
  /** The `authenticate` method to call before a session opens. */
  authMethod?: string;
  /** For a harness that opens a session before it has its tools: the notification that says it has them. */
  toolsReady?: string;
  /** The `_meta` of the request that opens a session. */
  meta?(launch: HarnessLaunch): Record<string, unknown>;
  /** The session mode for each work mode. It must be one in which the harness asks before it acts. */
  modes?: Partial<Record<WorkMode, string>>;
  /** A mode for standard work under `approve-all`, where approving each request is not enough. */
  openMode?: string;
  /** How the usage that ends a turn is counted, where that is not for the turn alone and without cached input. */
  usage?: { includesCached?: true; perProcess?: true };
  /** Matches text that is the harness's and not the model's. It is kept as a note. */
  notice?: RegExp;
  /** The harness's name for the tool behind a call, where `name` does not hold it. */
  toolName?(call: ToolFields, announced: string | undefined): string | undefined;
  subagentTools?: string[];
}

const withoutVersion = (url: string): string => url.replace(/\/v1(beta)?\/?$/, "");
const copilotMode = (name: string): string => `https://agentclientprotocol.com/protocol/session-modes#${name}`;

export const ACP_PROFILES: Record<string, AcpProfile> = {
  claude: {
    program: "claude-agent-acp",
    keys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
    reportsCost: true,
    // Left alone, it hides Bulldog's tools behind a search, and swaps an older model for the newest.
    env: { ENABLE_TOOL_SEARCH: "false", CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP: "1" },
    fullModelId: /^claude-/,
    modelVariable: "ANTHROPIC_MODEL",
    endpoint: (url) => ({ ANTHROPIC_BASE_URL: withoutVersion(url) }),
    meta: ({ permissions = "approve-all" }) => ({
      claudeCode: {
        // These carry each request's tokens, so that a budget binds within a turn.
        emitRawSDKMessages: [{ type: "assistant" }],
        // Settings in the checkout could approve what the run's mode does not.
        options: permissions === "approve-all" ? {} : { settingSources: ["user"], strictMcpConfig: true },
      },
    }),
    modes: { standard: "default", plan: "plan", ask: "default" },
    subagentTools: ["Agent", "Task"],
  },
  gemini: {
    program: "gemini",
    keys: ["GEMINI_API_KEY"],
    args: ["--acp"],
    modelFlag: "--model",
    endpoint: (url) => ({ GOOGLE_GEMINI_BASE_URL: withoutVersion(url) }),
    // Its own plan mode would withhold Bulldog's tools.
    modes: { standard: "default", plan: "default", ask: "default" },
    // In any other, it denies its subagents without asking.
    openMode: "yolo",
    usage: { includesCached: true },
    toolName: ({ toolCallId }) => toolCallId.split("__")[0],
    subagentTools: ["invoke_agent"],
  },
  copilot: {
    program: "copilot",
    keys: ["COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY"],
    args: ["--acp", "--no-auto-update"],
    modelVariable: "COPILOT_MODEL",
    endpoint: (url) => ({ COPILOT_PROVIDER_BASE_URL: url, COPILOT_OFFLINE: "true" }),
    modes: { standard: copilotMode("agent"), plan: copilotMode("plan"), ask: copilotMode("agent") },
    usage: { includesCached: true, perProcess: true },
    notice: /^(Error|Warning|Info): \S/,
    // The title that announces a call may be the model's own words. That of a permission request never is.
    toolName: ({ title, rawInput }, announced) =>
      rawInput?.agent_type ? "task" : announced === `paperclip-${title}` ? announced : "",
    subagentTools: ["task"],
  },
  cursor: {
    program: "cursor-agent",
    keys: ["CURSOR_API_KEY", "CURSOR_AUTH_TOKEN"],
    args: ["acp"],
    modelFlag: "--model",
    authMethod: "cursor_login",
    modes: { standard: "agent", plan: "plan", ask: "ask" },
    // Its documentation does not say which actions it asks about.
    permissionModes: ["approve-all"],
  },
  grok: {
    program: "grok",
    keys: ["XAI_API_KEY"],
    leading: ["agent", "--no-leader"],
    args: ["stdio"],
    // Each of these is one more paid request whose answer only its own screen shows.
    env: { GROK_TURN_SUMMARY: "false", GROK_SESSION_RECAP: "false", GROK_PROMPT_SUGGESTIONS: "false" },
    modelFlag: "--model",
    endpoint: (url) => ({ GROK_MODELS_BASE_URL: url, GROK_XAI_API_BASE_URL: url }),
    toolsReady: "_x.ai/mcp_initialized",
    modes: { plan: "plan" },
    usage: { includesCached: true },
    subagentTools: ["spawn_subagent"],
  },
  // ACP has a field for cost, and the user who names the agent knows whether it fills it.
  acp: { reportsCost: true },
};
