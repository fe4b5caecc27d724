// The words for a run's progress, in the terminal and in the console.
import type { Receipt, Round } from "./proof.ts";

export const PHASES: Record<string, string> = {
  workspace_preparing: "Preparing the checkout",
  setup_running: "Running set-up",
  harness_starting: "Starting the agent",
  agent_working: "The agent is working",
  workspace_saving: "Saving the work",
  checks_running: "Running the checks",
};

export const ROUNDS: Record<Round, string> = {
  base: "before the work",
  result: "on the result",
  originals: "with protected files put back",
  tests_only: "with only the test changes",
};

export const OUTCOMES: Record<Receipt["status"], string> = {
  passed: "passed",
  failed: "failed",
  timed_out: "timed out",
  setup_failed: "failed in set-up",
  unavailable: "could not run",
};
