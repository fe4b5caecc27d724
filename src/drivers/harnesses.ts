// Every harness that Bulldog can start. Core code reads these facts and never a harness's name.
import type { Place } from "../host/launch.ts";
import type { NativeSessionBackend } from "../protocol/backend.ts";
import { BulldogError } from "../protocol/errors.ts";
import type { AgentSpec, Variables } from "../protocol/issue.ts";

/** What a driver needs in order to start its harness. */
export interface HarnessLaunch {
  agent: AgentSpec;
  place: Place;
  /** The values of the harness's `keys` and `locations`, where the invoking shell had them. */
  login: Variables;
}

export type Driver = (launch: HarnessLaunch) => NativeSessionBackend;

export interface Harness {
  /** Null when the user must give `--command`. */
  program: string | null;
  install: string | null;
  /** Variables that hold the provider's key. They are secrets, and no check sees them. */
  keys: string[];
  /** Variables that say where the user's own login is kept. */
  locations: string[];
  takesBaseUrl: boolean;
  loadDriver(): Promise<Driver>;
}

export const HARNESSES: Record<string, Harness> = {
  codex: {
    program: "codex",
    install: "npm install -g @openai/codex",
    keys: ["OPENAI_API_KEY"],
    locations: ["CODEX_HOME", "HOME"],
    takesBaseUrl: true,
    loadDriver: async () => (await import("./codex/backend.ts")).createCodexBackend,
  },
  acp: {
    program: null,
    install: null,
    keys: [],
    locations: [],
    takesBaseUrl: false,
    loadDriver: async () => (await import("./acp/backend.ts")).createAcpBackend,
  },
};

export function findHarness(name: string): Harness {
  const harness = Object.hasOwn(HARNESSES, name) ? HARNESSES[name] : undefined;
  if (harness) return harness;
  throw new BulldogError(
    "unknown_agent",
    `Unknown agent "${name}". Choose one of: ${Object.keys(HARNESSES).join(", ")}.`,
  );
}
