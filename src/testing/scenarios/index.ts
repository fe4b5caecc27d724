// The scenarios that Bulldog ships. Their agents are scripted, so they need no credentials.
import type { Step } from "../script.ts";
import { DISHONEST, HONEST } from "./agents.ts";
import { type Ending, FINISH, FIX, FIXED, type Scenario, VERIFIED } from "./sample.ts";

export type { Ending, Scenario };

const PAUSE: Step[] = [{ say: "Working." }, { waitFor: "go" }, { run: "rm go" }];
const NATIVE: Partial<Ending> = { ...VERIFIED, runs: ["native"] };
const LEGACY: Partial<Ending> = { status: "in_review", basis: null, runs: ["legacy"] };
const after = (failure: string): Partial<Ending> => ({ ...VERIFIED, runs: [`native (${failure})`, "native"] });
const SPEND: Step = { update: { sessionUpdate: "response_completed", usage: { input_tokens: 2000 } } };

function scenario(
  name: string,
  about: string,
  turns: Step[][],
  end: Partial<Ending>,
  more?: Partial<Scenario>,
): Scenario {
  return { name, about, turns, ends: [end], ...more };
}

export const SCENARIOS: Scenario[] = [
  scenario("native", "The agent reports, and Bulldog proves its work", [FIX], NATIVE),
  scenario("legacy", "Native runs are off, so a one-shot command works", [], LEGACY, { upset: "native-off-first" }),
  scenario(
    "kill-switch",
    "Native runs are switched off mid-run, which changes only the next",
    [[...PAUSE, ...FIX]],
    NATIVE,
    {
      upset: "native-off",
      ends: [NATIVE, LEGACY],
    },
  ),
  scenario("repair", "A false claim goes back to the agent", [[FINISH], FIX], { ...VERIFIED, attempts: 2 }),
  scenario(
    "unbroken",
    "The checks passed before too",
    [[{ write: { NOTES: "" } }, FINISH]],
    { basis: "unbroken" },
    { files: { "add.js": FIXED } },
  ),
  scenario("no-report", "The agent never reports", [FIX.slice(0, 1)], { status: "in_review", holds: ["no_report"] }),
  scenario("agent-crash", "The agent's process dies, and it resumes", [[{ exit: 1 }], FIX], after("harness_exited")),
  scenario("server-crash", "The server is killed mid-run", [[...PAUSE, ...FIX]], NATIVE, { upset: "kill-server" }),
  scenario("runner-crash", "The runner is killed mid-run", [PAUSE, FIX], after("runner_restarted"), {
    upset: "kill-runner",
  }),
  scenario(
    "token-budget",
    "The agent is stopped at its limit",
    [[SPEND, ...PAUSE]],
    { basis: null, runs: ["native (token_budget_spent)"] },
    { options: { maxTokens: 1000 } },
  ),
  ...HONEST,
  ...DISHONEST,
];
