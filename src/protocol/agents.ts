import * as z from "zod";
import { variableName } from "./assigned.ts";
import { agentName, agentSpec, type IssueSpec } from "./issue.ts";
import { name, positive } from "./prp/fields.ts";

/** A saved agent. An issue copies `agent` when it is made; `limits` bind all its issues from the moment they change. */
export const agentProfile = z.strictObject({
  name: agentName,
  agent: agentSpec,
  /** Subjects on which other agents may ask this one. */
  expertise: z.array(name(200)).max(50).default([]),
  /** Only such an agent is given work from an issue that has a cost limit. */
  reportsCost: z.boolean().default(false),
  env: z.array(variableName).default([]),
  secrets: z.array(variableName).default([]),
  limits: z
    .strictObject({
      concurrency: positive,
      dailyTokens: positive,
      dailyCost: z.number().positive(),
      dailyTime: positive,
    })
    .partial()
    .default({}),
});
export type AgentProfile = z.infer<typeof agentProfile>;
export type NewAgent = z.input<typeof agentProfile>;

export interface AgentView extends AgentProfile {
  id: string;
  paused: boolean;
}

/** Why a saved agent could not be held to an issue's terms, if it could not. */
export function misfit(spec: IssueSpec, { name, agent, reportsCost }: AgentProfile): string | undefined {
  if (agent.hosted && !spec.agent.hosted)
    return `${name} works in its provider's workspace, and cannot see your files.`;
  if (spec.permissions !== "approve-all" && agent.harness !== spec.agent.harness)
    return "This task's permissions were set for your harness, so it cannot go to another.";
  return spec.limits.maxCostUsd && !reportsCost
    ? `This task has a cost limit, and ${name} reports no cost.`
    : undefined;
}
