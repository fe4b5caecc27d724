import type { ServerAdapter } from "./contract.ts";

const FIELDS = [
  { key: "agent", label: "Agent", type: "text", hint: "A harness, such as codex or claude, or a saved agent" },
  { key: "model", label: "Model", type: "text" },
  { key: "checks", label: "Checks", type: "textarea", hint: "One command a line. By default, those in bulldog.json" },
  { key: "cwd", label: "Repository", type: "text", hint: "For issues whose project has no workspace" },
  { key: "flags", label: "Flags", type: "text", hint: "More flags of bulldog run, such as --max-cost 5" },
];

/** What Paperclip calls once the package is installed as an external adapter. */
export function createServerAdapter(): ServerAdapter {
  return {
    type: "bulldog",
    supportsLocalAgentJwt: true,
    execute: async (execution) => (await import("./execute.ts")).execute(execution),
    testEnvironment: async (given) => (await import("./bulldog.ts")).testEnvironment(given),
    getConfigSchema: () => ({ fields: FIELDS }),
  };
}
