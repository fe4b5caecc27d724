// Turns a name given to `--agent` or `--fallback` into an agent: a harness, or a saved agent.

import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { quote } from "shell-quote";
import { findHarness, HARNESSES } from "../../drivers/harnesses.ts";
import { loginLocations } from "../../drivers/home/profiles.ts";
import { Home } from "../../host/home.ts";
import { pickVariables } from "../../host/variables.ts";
import type { AgentProfile } from "../../protocol/agents.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { type AgentSpec, ONE_SHOT_HARNESS } from "../../protocol/issue.ts";
import { isLocal, isStanding } from "../../protocol/place.ts";
import { connect } from "../connect.ts";
import { isRemote } from "../remote.ts";
import { isElsewhere, resolveAgent } from "./agent.ts";
import { type AssignFlags, assign } from "./assign.ts";
import { withSnapshot } from "./hosted.ts";
import { offerInstall } from "./ready-agent.ts";

export interface AgentFlags extends AssignFlags {
  on?: string;
  hosted?: string[];
  command?: string;
  model?: string;
  baseUrl?: string;
  oneShot?: string;
  env?: string[];
  secret?: string[];
}

export type ChosenAgent = Pick<AgentProfile, "agent" | "env" | "secrets">;

/** The agent that the flags describe. What they leave out comes from `old`, if that is of the same harness. */
export function reviseAgent(harness: string, flags: AgentFlags, old?: AgentSpec): AgentSpec {
  const kept = old?.harness === harness ? old : undefined;
  const { on } = flags;
  const saved = flags.command === undefined ? kept?.command : undefined;
  // Of a saved command only the program is looked up again. Its arguments stay exactly as they were.
  const { command = saved && quote(saved.slice(0, 1)), model = kept?.model, baseUrl = kept?.baseUrl } = flags;
  const oneShot = flags.oneShot && resolveAgent(ONE_SHOT_HARNESS, { command: flags.oneShot, on }).command;
  const assigned = assign(harness, flags, { ...old, home: kept?.home });
  if (harness === ONE_SHOT_HARNESS && flags.model)
    throw new BulldogError("bad_usage", "--agent process takes no --model. Name the model in --command.");
  return {
    ...kept,
    ...resolveAgent(harness, { command, model, baseUrl, on }),
    ...(saved && { command: saved }),
    ...assigned,
    ...(oneShot && { oneShot }),
  };
}

/** Agents share an account, and so a quota and a login, when they reach the same provider with the same credentials. */
export function accountOf({ agent, secrets }: ChosenAgent, on?: string): string {
  const { program, keys } = findHarness(agent.harness);
  const credentials = pickVariables(isRemote() || isStanding(on) ? {} : process.env, [
    ...keys,
    ...loginLocations(agent.harness),
    ...(program ? [] : secrets),
  ]);
  const identity = JSON.stringify(
    [agent.baseUrl, agent.home, program ?? agent.command, credentials].concat(isLocal(on) ? [] : [on]),
  );
  return `${agent.harness}-${hash("sha256", identity).slice(0, 6)}`;
}

async function findSaved(name: string): Promise<AgentProfile> {
  const saved = isRemote() || existsSync(new Home().root) ? await (await connect()).listAgents() : [];
  const found = saved.find((each) => each.name === name);
  if (found) return found;
  const known = [...Object.keys(HARNESSES), ...saved.map((each) => each.name)];
  throw new BulldogError("unknown_agent", `Unknown agent "${name}". Choose one of: ${known.join(", ")}.`);
}

/** `defaultModel` is the repository's, which a saved agent does not take. */
export async function chooseAgent(name: string, flags: AgentFlags = {}, defaultModel?: string): Promise<ChosenAgent> {
  const saved = Object.hasOwn(HARNESSES, name) ? undefined : await findSaved(name);
  if (flags.command === undefined && !isElsewhere(flags.on)) await offerInstall(name);
  const agent = saved
    ? reviseAgent(saved.agent.harness, flags, saved.agent)
    : reviseAgent(name, { ...flags, model: flags.model ?? defaultModel });
  const chosen = {
    agent: await withSnapshot(agent, flags),
    env: [...(saved?.env ?? []), ...(flags.env ?? [])],
    secrets: [...(saved?.secrets ?? []), ...(flags.secret ?? [])],
  };
  return { ...chosen, agent: { ...chosen.agent, account: accountOf(chosen, flags.on) } };
}

export function reportsCost({ harness, baseUrl }: AgentSpec): boolean {
  const facts = findHarness(harness);
  return facts.reportsCost && !(baseUrl && facts.pricesByCatalog);
}

export function requireCost(agent: AgentSpec, flag: string): void {
  if (reportsCost(agent)) return;
  const when = findHarness(agent.harness).reportsCost ? " with --base-url" : "";
  throw new BulldogError(
    "cost_unknown",
    `${agent.harness} reports no cost${when}, so ${flag} could not bind. Limit tokens or time.`,
  );
}
