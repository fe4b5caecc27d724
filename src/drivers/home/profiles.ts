// Where each harness keeps its state and its login, and how it is kept quiet. Data only.
import { hash } from "node:crypto";
import type { Variables } from "../../protocol/issue.ts";

export interface LoginProfile {
  /** A JSON file in the harness's folder. */
  file: string;
  /**
   * How runs reach it. A harness that writes the file in place gets a `link` to the one that all runs share, and
   * one with a variable for its login gets that. Any other would replace a link, so it gets a `copy`.
   */
  reach: "link" | "copy" | { variable: string; namesFile?: true };
  /** The fields that a refresh rewrites. Nothing else ever travels back to the user's file. */
  renews: readonly string[];
  /** The fields that mark a login, in a file that holds other things too. */
  markers?: readonly string[];
  /** The fields that runs are shown. The rest of such a file is the user's settings and other credentials. */
  shares?: readonly string[];
  /** The service name of the macOS Keychain item that takes the file's place. */
  keychain?(variables: Variables): string;
  /** The arguments that make the harness log in. */
  args: readonly string[];
}

export interface HomeProfile {
  /** The variable that moves the harness's state, and its default under HOME. */
  variable: string;
  base: string;
  /** The harness's folder, where that lies beneath what the variable names. */
  folder?: string;
  /** What else under HOME the harness needs in `preconfigured` mode. */
  also?: readonly string[];
  /** Settings under HOME by which an agent could loosen its next run. They are cleared before each. */
  clears: readonly string[];
  /** Where a repository can approve actions or name commands for it, if it cannot be told to ignore that. */
  heeds?: readonly string[];
  /** Files under HOME, written after that. */
  seeds?: Record<string, string>;
  /** Its commands take the PATH of a login shell, where /etc/profile puts the system's programs before the user's. */
  usesLoginShell?: boolean;
  /** Switches that turn telemetry and updates off. */
  env?: Variables;
  /** JSON files in the harness's folder that Bulldog owns. */
  settings?(usesLogin: boolean): Record<string, object>;
  login: LoginProfile;
  /** The variables that name its start-up caches, and the arguments with which it fills them and exits. */
  cache?: { variables: readonly string[]; args: readonly string[] };
  /** Serves many providers, so a login to one says nothing about the keys for the others. */
  manyProviders?: true;
}

const PROVIDER_TOKENS = ["access", "refresh", "expires"];
const NODE_CACHE = { variables: ["NODE_COMPILE_CACHE"], args: ["--version"] };

const HOMES: Record<string, HomeProfile> = {
  codex: {
    variable: "CODEX_HOME",
    base: ".codex",
    clears: [".codex/config.toml", ".codex/hooks.json", ".codex/rules"],
    heeds: [".codex"],
    login: {
      file: "auth.json",
      reach: "link",
      renews: ["access_token", "refresh_token", "id_token", "last_refresh"],
      args: ["login"],
    },
  },
  claude: {
    variable: "CLAUDE_CONFIG_DIR",
    base: ".claude",
    clears: [".claude/settings.json"],
    also: [".claude.json", "Library/Keychains"],
    env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", DISABLE_AUTOUPDATER: "1" },
    cache: NODE_CACHE,
    login: {
      file: ".credentials.json",
      reach: { variable: "CLAUDE_SECURESTORAGE_CONFIG_DIR" },
      renews: ["accessToken", "refreshToken", "expiresAt", "refreshTokenExpiresAt"],
      markers: ["claudeAiOauth"],
      shares: ["claudeAiOauth"],
      keychain: ({ CLAUDE_CONFIG_DIR: folder }) =>
        `Claude Code-credentials${folder ? `-${hash("sha256", folder.normalize()).slice(0, 8)}` : ""}`,
      args: ["--cli", "auth", "login"],
    },
  },
  opencode: {
    variable: "XDG_DATA_HOME",
    base: ".local/share",
    folder: "opencode",
    clears: [".config/opencode", ".opencode"],
    // It runs a repository's plugins even when told to ignore its settings.
    heeds: [".opencode", "opencode.json", "opencode.jsonc"],
    // Without these, OpenCode fetches its plugin kit from npm at each start.
    seeds: {
      ".config/opencode/package-lock.json": '{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}',
      ".config/opencode/node_modules/.package-lock.json": "{}",
    },
    also: [".config/opencode", ".cache/opencode", ".local/state/opencode"],
    env: { OPENCODE_DISABLE_AUTOUPDATE: "1", OPENCODE_DISABLE_LSP_DOWNLOAD: "1", OPENCODE_DISABLE_SHARE: "1" },
    login: { file: "auth.json", reach: "link", renews: PROVIDER_TOKENS, args: ["auth", "login"] },
    manyProviders: true,
  },
  gemini: {
    variable: "GEMINI_CLI_HOME",
    base: "",
    folder: ".gemini",
    clears: [".gemini/policies", ".gemini/extensions", ".gemini/.env", ".env"],
    heeds: [".gemini"],
    // Without trust, Gemini skips MCP servers and runs the turn anyway.
    env: { GEMINI_CLI_NO_RELAUNCH: "true", GEMINI_CLI_TRUST_WORKSPACE: "true" },
    cache: NODE_CACHE,
    settings: (usesLogin) => ({
      "settings.json": {
        security: { auth: { selectedType: usesLogin ? "oauth-personal" : "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        // A repository's .env could name another endpoint for the login, or code to run before each command.
        advanced: { ignoreLocalEnv: true },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      },
    }),
    login: {
      file: "oauth_creds.json",
      reach: "copy",
      renews: ["access_token", "refresh_token", "id_token", "expiry_date"],
      args: [],
    },
  },
  pi: {
    variable: "PI_CODING_AGENT_DIR",
    base: ".pi/agent",
    clears: ["settings.json", "models.json", "mcp.json", "extensions"].map((name) => `.pi/agent/${name}`),
    env: { PI_OFFLINE: "1", PI_TELEMETRY: "0" },
    cache: NODE_CACHE,
    login: { file: "auth.json", reach: "link", renews: PROVIDER_TOKENS, args: [] },
    manyProviders: true,
  },
  copilot: {
    variable: "COPILOT_HOME",
    base: ".copilot",
    clears: [
      "settings.json",
      "mcp-config.json",
      "lsp-config.json",
      "permissions-config.json",
      "hooks",
      "extensions",
    ].map((name) => `.copilot/${name}`),
    heeds: [".github/hooks", ".github/copilot", ".github/extensions", ".github/mcp.json", ".claude", ".mcp.json"],
    also: ["Library/Keychains"],
    env: { COPILOT_AUTO_UPDATE: "false" },
    // It would unpack 240 MB into each issue's home.
    cache: { variables: ["NODE_COMPILE_CACHE", "COPILOT_PKG_CACHE_HOME"], args: ["--acp", "--no-auto-update"] },
    login: {
      file: "config.json",
      reach: "copy",
      renews: [],
      markers: ["authTokens", "copilotTokens"],
      shares: ["authTokens", "copilotTokens", "loggedInUsers", "lastLoggedInUser"],
      args: ["login"],
    },
  },
  cursor: {
    variable: "XDG_CONFIG_HOME",
    base: ".config",
    folder: "cursor",
    clears: [".cursor/cli-config.json", ".cursor/mcp.json"],
    also: [".cursor", "Library/Keychains"],
    login: { file: "auth.json", reach: "copy", renews: ["accessToken", "refreshToken"], args: ["login"] },
  },
  grok: {
    variable: "GROK_HOME",
    base: ".grok",
    clears: [
      ...["hooks", "hooks-paths", "plugins", "lsp.json", "settings.json"].map((name) => `.grok/${name}`),
      ...[
        ".claude.json",
        ".claude/settings.json",
        ".claude/settings.local.json",
        ".cursor/hooks.json",
        ".cursor/mcp.json",
      ],
    ],
    // Left alone, it runs some commands that write, such as `touch`, without asking.
    seeds: { ".grok/config.toml": '[permission]\nask = ["Bash"]\n' },
    usesLoginShell: true,
    heeds: [".grok", ".claude", ".cursor", ".mcp.json"],
    env: {
      GROK_DISABLE_AUTOUPDATER: "1",
      GROK_TELEMETRY_ENABLED: "false",
      GROK_TELEMETRY_TRACE_UPLOAD: "false",
      GROK_FEEDBACK_ENABLED: "false",
    },
    login: {
      file: "auth.json",
      reach: { variable: "GROK_AUTH_PATH", namesFile: true },
      renews: ["key", "create_time", "refresh_token", "expires_at"],
      args: ["login"],
    },
  },
};

/** Undefined for a custom agent, which gets an empty HOME and no login. */
export function homeProfile(harness: string): HomeProfile | undefined {
  return Object.hasOwn(HOMES, harness) ? HOMES[harness] : undefined;
}

/** The variables that say where the user's own login is kept. */
export function loginLocations(harness: string): string[] {
  const profile = homeProfile(harness);
  return profile ? ["HOME", "USER", profile.variable] : [];
}
