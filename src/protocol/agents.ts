import * as z from "zod";
import { variableName } from "./assigned.ts";
import { agentName, agentSpec } from "./issue.ts";
import { name, positive } from "./prp/fields.ts";

/** A saved agent. An issue copies `agent` when it is made; `limits` bind all its issues from the moment they change. */
export const agentProfile = z.strictObject({
  name: agentName,
  agent: agentSpec,
  /** Subjects on which other agents may ask this one. */
  expertise: z.array(name(200)).max(50).default([]),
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
