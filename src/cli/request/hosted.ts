// Hosted agents at the command line: the snapshot of a profile, and what cannot be asked of one.
import { findHarness } from "../../drivers/harnesses.ts";
import { pickVariables } from "../../host/variables.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { AgentSpec, HostedProfile, IssueSpec } from "../../protocol/issue.ts";
import { flagFor } from "../../protocol/text.ts";

const LOCAL_FLAGS = ["model", "command", "oneShot", "env", "secret", "skill"] as const;

type HostedFlags = { hosted?: string[] } & Partial<Record<(typeof LOCAL_FLAGS)[number], unknown>>;

/** Asks the provider what the agent is now. */
export async function freeze(
  harness: string,
  settings: Record<string, string>,
  baseUrl?: string,
): Promise<HostedProfile> {
  const { keys, loadProvider } = findHarness(harness);
  if (!loadProvider) throw new BulldogError("bad_usage", `--hosted is for hosted agents, and ${harness} is not one.`);
  const [provider, { takeSnapshot }] = await Promise.all([loadProvider(), import("../../drivers/hosted/backend.ts")]);
  const service = provider({ hosted: { settings }, baseUrl, login: pickVariables(process.env, keys) });
  return { settings, ...(await takeSnapshot(service)) };
}

/** A saved agent keeps its snapshot until `--hosted` is given again. */
export async function withSnapshot(agent: AgentSpec, flags: HostedFlags): Promise<AgentSpec> {
  const { harness, hosted, baseUrl } = agent;
  const isHosted = Boolean(findHarness(harness).loadProvider);
  const local = LOCAL_FLAGS.find((flag) => isHosted && flags[flag]);
  if (local) {
    const message = `${harness} takes no ${flagFor(local)}: its model, tools and variables are set at its provider.`;
    throw new BulldogError("bad_usage", message);
  }
  if (!flags.hosted && (hosted || !isHosted)) return agent;
  const given = (flags.hosted ?? []).map((pair) => pair.split(/=(.*)/s));
  return { ...agent, hosted: await freeze(harness, { ...hosted?.settings, ...Object.fromEntries(given) }, baseUrl) };
}

/** Refuses what only an agent with a checkout could be asked. */
export function refuseTreeFlags({ agent, fallback, checks, setup, protect, trust, mode }: IssueSpec): void {
  const hosted = [agent, ...fallback].find((each) => each.hosted);
  if (!hosted) return;
  const asked = {
    "run a check. Leave out --check": checks.length > 0,
    "set it up. Leave out --setup": setup,
    "protect a path. Leave out --protect": protect.length > 0,
    "take its word. Leave out --trust": trust,
    "keep it read-only. Leave out --mode": mode !== "standard",
    "share the work with a local agent. Leave out --fallback": [agent, ...fallback].some((each) => !each.hosted),
  };
  const [what] = Object.entries(asked).find(([, isAsked]) => isAsked) ?? [];
  if (what)
    throw new BulldogError(
      "no_tree",
      `${hosted.name ?? hosted.harness} works in its provider's workspace, where Bulldog cannot ${what}, and its result goes to your review.`,
    );
}
