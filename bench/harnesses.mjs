// The real harnesses that the benchmarks start.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const FOLDER = process.env.BULLDOG_TEST_HARNESSES ?? fileURLToPath(new URL("../.cache/harnesses", import.meta.url));
const BIN = join(FOLDER, "node_modules/.bin");
const PATH = `${BIN}:/usr/bin:/bin`;
const PROGRAMS = {
  codex: "codex",
  claude: "claude-agent-acp",
  gemini: "gemini",
  copilot: "copilot",
  grok: "grok",
  opencode: "opencode",
  pi: "pi",
};
const KEYS = ["OPENAI", "ANTHROPIC", "GEMINI", "COPILOT_PROVIDER", "XAI"].map((name) => [
  `${name}_API_KEY`,
  "dummy-key",
]);

/** A PATH that has them, and a dummy for each key. */
export const HARNESS_ENV = { PATH, ...Object.fromEntries(KEYS) };

/** The `harness` and `command` of each, or of those that BULLDOG_BENCH_HARNESSES names. */
export function listHarnesses() {
  if (!existsSync(BIN)) {
    console.error("Skipped the harnesses. Install them: bash scripts/install-harnesses.sh $PWD/.cache/harnesses");
    return [];
  }
  const names = process.env.BULLDOG_BENCH_HARNESSES?.split(",") ?? Object.keys(PROGRAMS);
  return names.map((harness) => ({ harness, command: [join(BIN, PROGRAMS[harness])] }));
}
