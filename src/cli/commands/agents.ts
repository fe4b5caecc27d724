import prettyMs from "pretty-ms";
import * as z from "zod";
import { HARNESSES } from "../../drivers/harnesses.ts";
import { type AgentProfile, type AgentView, agentProfile } from "../../protocol/agents.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { agentName } from "../../protocol/issue.ts";
import { count } from "../../protocol/text.ts";
import { amount, dollars, duration, formatCost } from "../../protocol/units.ts";
import { connect } from "../connect.ts";
import { parseFlags } from "../flags.ts";
import { type CommonOptions, print, printTable } from "../output.ts";
import { type AgentFlags, accountOf, reportsCost, requireCost, reviseAgent } from "../request/choose-agent.ts";
import { withSnapshot } from "../request/hosted.ts";

const limitFlags = z
  .object({ concurrency: amount, dailyTokens: amount, dailyCost: dollars, dailyTime: duration })
  .partial();

interface ProfileOptions extends CommonOptions, AgentFlags, z.input<typeof limitFlags> {
  harness?: string;
  expertise?: string[];
}

async function toProfile(name: string, options: ProfileOptions, old?: AgentProfile): Promise<AgentProfile> {
  const isLifted = ([key]: [string, unknown]): boolean => options[key as keyof ProfileOptions] === "none";
  const without = (values: object = {}): object =>
    Object.fromEntries(Object.entries(values).filter((each) => !isLifted(each)));
  const profile = parseFlags(agentProfile, {
    name,
    agent: await withSnapshot(
      reviseAgent(options.harness ?? old?.agent.harness ?? "codex", options, old?.agent),
      options,
    ),
    expertise: options.expertise ?? old?.expertise,
    env: options.env ?? old?.env,
    secrets: options.secret ?? old?.secrets,
    limits: { ...without(old?.limits), ...parseFlags(limitFlags, without(options)) },
  });
  if (profile.limits.dailyCost) requireCost(profile.agent, "--daily-cost");
  // For the issues that other agents give it. `run` works the account out again from its own shell.
  const agent = { ...profile.agent, account: accountOf(profile) };
  return { ...profile, agent, reportsCost: reportsCost(agent) };
}

function describeLimits({ concurrency, dailyTokens, dailyCost, dailyTime }: AgentView["limits"]): string {
  const daily = [
    dailyTokens && count(dailyTokens, "token"),
    dailyCost && formatCost(dailyCost),
    dailyTime && prettyMs(dailyTime),
  ];
  return [concurrency && `${concurrency} at once`, ...daily.map((each) => each && `${each} a day`)]
    .filter(Boolean)
    .join(", ");
}

function printAgents(options: CommonOptions, data: AgentView | AgentView[]): void {
  const rows = [data].flat().map(({ name, paused, agent, limits, expertise }) => {
    const model = agent.model ?? agent.hosted?.model ?? "";
    return [name, paused ? "paused" : "active", agent.harness, model, describeLimits(limits), expertise.join(", ")];
  });
  const none = "No saved agents yet. Try `bulldog agent add --help`.";
  printTable(options, data, ["AGENT", "STATE", "HARNESS", "MODEL", "LIMITS", "EXPERTISE"], rows, none);
}

export async function add(name: string, options: ProfileOptions): Promise<void> {
  const { error } = agentName.safeParse(name);
  if (error) throw new BulldogError("bad_usage", `"${name}" cannot be an agent's name. ${error.issues[0]?.message}.`);
  if (Object.hasOwn(HARNESSES, name))
    throw new BulldogError("bad_usage", `"${name}" is a harness. Choose another name.`);
  const profile = await toProfile(name, options);
  printAgents(options, await (await connect()).addAgent(profile));
}

export async function set(name: string, options: ProfileOptions): Promise<void> {
  const client = await connect();
  const old = await client.getAgent(name);
  printAgents(options, await client.replaceAgent(await toProfile(old.name, options, old)));
}

export async function ls(options: CommonOptions): Promise<void> {
  printAgents(options, await (await connect()).listAgents());
}

async function act(action: "pause" | "resume" | "remove", name: string, options: CommonOptions): Promise<void> {
  const agent = await (await connect()).actOnAgent(name, action);
  print(options, agent, `${agent.name} is ${action === "resume" ? "active" : `${action}d`}.`);
}

export const pause = act.bind(null, "pause");
export const resume = act.bind(null, "resume");
export const rm = act.bind(null, "remove");
