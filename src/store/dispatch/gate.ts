// The rules of the one gate: whether a run may start, with which agent and in which mode, or else why not.
import prettyMs from "pretty-ms";
import type { AgentView } from "../../protocol/agents.ts";
import type { Settings } from "../../protocol/settings.ts";
import {
  type BudgetsView,
  COST_EPSILON,
  type DailyLimits,
  type Delay,
  type RuntimeMode,
  type Spend,
} from "../../protocol/spend.ts";
import { count, flagFor } from "../../protocol/text.ts";
import { formatCost } from "../../protocol/units.ts";
import { listAgents } from "../company/agents.ts";
import { readSettings } from "../company/settings.ts";
import type { Db } from "../tables.ts";
import { parkedAccounts } from "./accounts.ts";
import { type Candidate, type Lane, laneOf } from "./lanes.ts";
import { activityToday, addUp, dayStart } from "./usage.ts";

/** The company, or one saved agent: both can be paused, capped and held to a budget. */
interface Scope {
  /** Null for the company. */
  agent: string | null;
  paused: boolean;
  limits: AgentView["limits"];
  used: Spend;
  running: number;
}

export const NATIVE_OFF: Delay = {
  code: "paperclip_runner_rollout_disabled",
  reason: "Native runs are switched off, and the agent has no one-shot command that can stand in.",
  command: "bulldog settings set native on",
};

function raise({ agent }: Scope, limit: keyof Scope["limits"]): string {
  return agent ? `bulldog agent set ${agent} ${flagFor(limit)} MORE` : `bulldog settings set ${limit} MORE`;
}

function pause({ agent, paused }: Scope): Delay | undefined {
  if (!paused) return undefined;
  return agent
    ? { code: "paused", reason: `The agent ${agent} is paused.`, command: `bulldog agent resume ${agent}` }
    : { code: "paused", reason: "All runs are paused.", command: "bulldog settings set paused off" };
}

function overBudget(scope: Scope): Delay | undefined {
  const { dailyTokens, dailyCost, dailyTime } = scope.limits;
  const { tokens, costUsd, timeMs } = scope.used;
  const spent = (limit: keyof DailyLimits, size: string): Delay => ({
    code: "daily_budget",
    reason: `${scope.agent ? `The agent ${scope.agent}` : "The company"} has used up its ${size} for the day.`,
    until: dayStart(1),
    command: raise(scope, limit),
  });
  if (dailyTokens && tokens >= dailyTokens) return spent("dailyTokens", count(dailyTokens, "token"));
  if (dailyCost && dailyCost - (costUsd ?? 0) < COST_EPSILON) return spent("dailyCost", formatCost(dailyCost));
  return dailyTime && timeMs >= dailyTime ? spent("dailyTime", `${prettyMs(dailyTime)} of run time`) : undefined;
}

function crowding(scope: Scope): Delay | undefined {
  const { concurrency } = scope.limits;
  if (!concurrency || scope.running < concurrency) return undefined;
  const reason = `Waiting for a free slot: ${scope.agent ?? "Bulldog"} has at most ${count(concurrency, "run")} at once.`;
  return { code: "concurrency", reason, command: raise(scope, "concurrency") };
}

export interface Admission {
  candidate: Candidate;
  /** The candidate's place in the issue's list of agents. */
  index: number;
  mode: RuntimeMode;
}

/** One company's limits and load, as they stood when it was read. */
export class Gate {
  readonly #settings: Settings;
  readonly #scopes: Map<string | null, Scope>;
  readonly #parked: Map<string, Delay>;

  private constructor(settings: Settings, scopes: Map<string | null, Scope>, parked: Map<string, Delay>) {
    this.#settings = settings;
    this.#scopes = scopes;
    this.#parked = parked;
  }

  static async read(db: Db, companyId: string): Promise<Gate> {
    const [settings, today] = [await readSettings(db, companyId), await activityToday(db, companyId)];
    const load = (rows: typeof today): Pick<Scope, "used" | "running"> => ({
      used: addUp(rows),
      running: rows.reduce((total, { running }) => total + running, 0),
    });
    const { paused, dailyTokens, dailyCost, dailyTime, concurrency } = settings;
    const limits = { dailyTokens, dailyCost, dailyTime, concurrency };
    const scopes = new Map<string | null, Scope>([[null, { agent: null, paused, limits, ...load(today) }]]);
    for (const { id, name, paused, limits } of await listAgents(db, companyId))
      scopes.set(id, { agent: name, paused, limits, ...load(today.filter(({ agent_id }) => agent_id === id)) });
    return new Gate(settings, scopes, await parkedAccounts(db, companyId));
  }

  get view(): BudgetsView {
    return {
      resetsAt: dayStart(1),
      budgets: [...this.#scopes.values()].map(({ agent, limits, used }) => ({ agent, limits, used })),
      parked: [...this.#parked].map(([account, delay]) => ({ account, ...delay })),
    };
  }

  #first(rule: (scope: Scope) => Delay | undefined, agentId: string): Delay | undefined {
    const [company, agent] = [this.#scopes.get(null), this.#scopes.get(agentId)];
    return (company && rule(company)) ?? (agent && rule(agent));
  }

  /** The daily budget that stops this agent, even in the middle of a run. */
  spentBudget(agentId: string): Delay | undefined {
    return this.#first(overBudget, agentId);
  }

  #weigh(candidate: Candidate, index: number): Admission | Delay {
    const { id, account, modes } = candidate;
    const mode = modes.find((each) => each === "legacy" || this.#settings.native);
    if (!mode) return NATIVE_OFF;
    const delay = this.#first(pause, id) ?? this.spentBudget(id) ?? this.#parked.get(account);
    return delay ?? this.#first(crowding, id) ?? { candidate, index, mode };
  }

  /** An issue stays with its agent, and moves to the first other that can start only while that one is out of quota. */
  judge(lane: Lane): Admission | Delay {
    const candidates = laneOf(lane);
    const verdicts = candidates.map((candidate, index) => this.#weigh(candidate, index));
    const own = verdicts[candidates.findIndex(({ id }) => id === lane.agent_id)] as Admission | Delay;
    if ("mode" in own || own.code !== "quota") return own;
    const movable = verdicts.find((each) => "mode" in each);
    return movable ?? verdicts.find((each) => "code" in each && each.code === "concurrency") ?? own;
  }
}
