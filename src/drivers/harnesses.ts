// Every harness that Bulldog can start. Core code reads these facts and never a harness's name.
import type { Place } from "../host/launch.ts";
import type { NativeSessionBackend, TurnOptions } from "../protocol/backend.ts";
import { BulldogError } from "../protocol/errors.ts";
import type { AgentSpec, Variables } from "../protocol/issue.ts";
import { type PermissionMode, permissionMode, type WorkMode, workMode } from "../protocol/modes.ts";
import { ACP_PROFILES, type AcpProfile } from "./acp/profiles.ts";
import type { Provider } from "./hosted/service.ts";

/** What a driver needs in order to start its harness. */
export interface HarnessLaunch {
  agent: AgentSpec;
  place: Place;
  /** The values of the harness's `keys` and login locations, where the invoking shell had them. */
  login: Variables;
  /** Set by `withHome`: the harness will find a login in its home. */
  usesLogin?: boolean;
  /** `standard` unless given. */
  workMode?: WorkMode;
  /** `approve-all` unless given. */
  permissions?: PermissionMode;
}

export type Driver = (launch: HarnessLaunch) => NativeSessionBackend;

export interface Harness {
  /** Null when the user must give `--command`. */
  program: string | null;
  /** Variables that hold the provider's key. They are secrets, and no check sees them. */
  keys: string[];
  takesBaseUrl: boolean;
  reportsCost: boolean;
  /** It takes its prices from a catalog, which has none for a custom endpoint. */
  pricesByCatalog?: true;
  /** The modes that the harness can be held to. All but `approve-all` need it to ask before it acts. */
  permissionModes: readonly PermissionMode[];
  /** The modes that it keeps to by itself. For the others only the sandbox keeps the checkout read-only. */
  workModes: readonly WorkMode[];
  /** Whether reasoning can be switched off for one turn. */
  skipsReasoning: boolean;
  loadDriver(): Promise<Driver>;
  /** Only a hosted agent has one. It has no program and no checkout, and works in its provider's workspace. */
  loadProvider?(): Promise<Provider>;
}

function acpHarness(profile: AcpProfile): Harness {
  return {
    program: profile.program ?? null,
    keys: profile.keys ?? [],
    takesBaseUrl: profile.endpoint !== undefined,
    reportsCost: profile.reportsCost ?? false,
    permissionModes: profile.permissionModes ?? permissionMode.options,
    // A planning mode still runs the shell commands that it is allowed.
    workModes: ["standard"],
    skipsReasoning: false,
    loadDriver: async () => (await import("./acp/backend.ts")).createAcpBackend,
  };
}

const MANY_PROVIDERS: Omit<Harness, "program" | "loadDriver"> = {
  keys: ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"],
  takesBaseUrl: true,
  reportsCost: true,
  pricesByCatalog: true,
  permissionModes: permissionMode.options,
  // OpenCode's plan agent may still run any command, and Pi has no modes.
  workModes: ["standard"],
  skipsReasoning: true,
};

/** Bulldog has no protocol by which to hold these to a mode, and no program of theirs to drive. */
const UNDRIVEN: Omit<Harness, "keys" | "reportsCost" | "takesBaseUrl"> = {
  program: null,
  permissionModes: ["approve-all"],
  workModes: ["standard"],
  skipsReasoning: false,
  loadDriver: () =>
    Promise.reject(new BulldogError("no_protocol", "This agent has no program that speaks a protocol.")),
};
const HOSTED = { ...UNDRIVEN, takesBaseUrl: true };

export const HARNESSES: Record<string, Harness> = {
  codex: {
    program: "codex",
    keys: ["OPENAI_API_KEY"],
    takesBaseUrl: true,
    reportsCost: false,
    permissionModes: permissionMode.options,
    workModes: workMode.options,
    skipsReasoning: true,
    loadDriver: async () => (await import("./codex/backend.ts")).createCodexBackend,
  },
  ...Object.fromEntries(Object.entries(ACP_PROFILES).map(([name, profile]) => [name, acpHarness(profile)])),
  opencode: {
    ...MANY_PROVIDERS,
    program: "opencode",
    loadDriver: async () => (await import("./opencode/backend.ts")).createOpenCodeBackend,
  },
  pi: {
    ...MANY_PROVIDERS,
    program: "pi",
    loadDriver: async () => (await import("./pi/backend.ts")).createPiBackend,
  },
  "claude-managed": {
    ...HOSTED,
    keys: ["ANTHROPIC_API_KEY"],
    reportsCost: true,
    loadProvider: async () => (await import("./hosted/claude.ts")).claudeManaged,
  },
  agentcore: {
    ...HOSTED,
    keys: [
      ...["AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ENDPOINT_URL_STS", "AWS_CONTAINER_CREDENTIALS_FULL_URI"],
      ...["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"],
    ],
    reportsCost: false,
    loadProvider: async () => (await import("./hosted/agentcore.ts")).agentCore,
  },
  process: { ...UNDRIVEN, keys: [], takesBaseUrl: false, reportsCost: false },
};

export function findHarness(name: string): Harness {
  const harness = Object.hasOwn(HARNESSES, name) ? HARNESSES[name] : undefined;
  if (harness) return harness;
  throw new BulldogError(
    "unknown_agent",
    `Unknown agent "${name}". Choose one of: ${Object.keys(HARNESSES).join(", ")}.`,
  );
}

export interface Demands extends Pick<HarnessLaunch, "workMode" | "permissions">, TurnOptions {
  isSandboxed: boolean;
}

/** Refuses, before anything is started, what a harness could not be held to. */
export function requireSupport(name: string, demands: Demands): void {
  const { permissionModes, workModes, skipsReasoning } = findHarness(name);
  const { permissions = "approve-all", workMode = "standard", reasoning, isSandboxed } = demands;
  const refuse = (reason: string): never => {
    throw new BulldogError("mode_unsupported", `${name} ${reason}`);
  };
  if (!permissionModes.includes(permissions))
    refuse(`cannot enforce --permissions ${permissions}. Choose one of: ${permissionModes.join(", ")}.`);
  if (!isSandboxed && !workModes.includes(workMode))
    refuse(`cannot be kept read-only for --mode ${workMode} without the sandbox. Leave out --sandbox off.`);
  if (reasoning && !skipsReasoning) refuse("cannot switch reasoning off for a turn.");
}
