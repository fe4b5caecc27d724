import * as z from "zod";
import { agentProfile } from "../../protocol/agents.ts";
import { settingsChange } from "../../protocol/settings.ts";
import { addAgent, changeAgent, findAgent, listAgents, removeAgent } from "../../store/company/agents.ts";
import { readSettings, writeSettings } from "../../store/company/settings.ts";
import { Gate } from "../../store/dispatch/gate.ts";
import { noteDelays } from "../../store/dispatch/queue.ts";
import { usageByDay } from "../../store/dispatch/usage.ts";
import type { Context } from "../context.ts";
import { type Route, route } from "./route.ts";
import { screenAgent } from "./screen.ts";

/** Answers only once the reasons why issues wait have caught up with a change to the limits. */
async function regate<T>(context: Context, change: Promise<T>): Promise<T> {
  const changed = await change;
  for (const issueId of await noteDelays(context.db, context.isTeam)) context.changes.state(issueId);
  return changed;
}

export const spendRoutes: Route[] = [
  route({
    method: "get",
    path: "/settings",
    summary: "The company's settings",
    handle: ({ db, companyId }) => readSettings(db, companyId),
  }),
  route({
    method: "post",
    path: "/settings",
    summary: "Change some settings. Null puts one back to its default",
    input: settingsChange,
    handle: (call) => regate(call, writeSettings(call.db, call.companyId, call.input)),
  }),
  route({
    method: "get",
    path: "/agents",
    summary: "List saved agents",
    handle: ({ db, companyId }) => listAgents(db, companyId),
  }),
  route({
    method: "post",
    path: "/agents",
    summary: "Save an agent",
    input: agentProfile,
    async handle({ db, companyId, input, http }) {
      screenAgent(input.agent);
      return http.json(await addAgent(db, companyId, input), 201);
    },
  }),
  route({
    method: "get",
    path: "/agents/:id",
    summary: "A saved agent, by name or id",
    handle: ({ db, companyId, id }) => findAgent(db, companyId, id),
  }),
  route({
    method: "post",
    path: "/agents/:id",
    summary: "Replace a saved agent's profile",
    input: agentProfile,
    handle(call) {
      screenAgent(call.input.agent);
      return regate(call, changeAgent(call.db, call.companyId, call.id, { profile: call.input }));
    },
  }),
  route({
    method: "post",
    path: "/agents/:id/pause",
    summary: "Start no run of this agent. Those under way finish",
    handle: (call) => regate(call, changeAgent(call.db, call.companyId, call.id, { state: "paused" })),
  }),
  route({
    method: "post",
    path: "/agents/:id/resume",
    summary: "Let a paused agent run again",
    handle: (call) => regate(call, changeAgent(call.db, call.companyId, call.id, { state: "active" })),
  }),
  route({
    method: "post",
    path: "/agents/:id/remove",
    summary: "Forget a saved agent that has no open issue",
    handle: ({ db, companyId, id }) => removeAgent(db, companyId, id),
  }),
  route({
    method: "get",
    path: "/budgets",
    summary: "Today's use against each daily budget, and the accounts that are parked",
    handle: async ({ db, companyId }) => (await Gate.read(db, companyId)).view,
  }),
  route({
    method: "get",
    path: "/usage",
    summary: "Tokens, cost and time by UTC day, agent and mode",
    input: z.object({ days: z.coerce.number().int().min(1).max(3660).default(30) }),
    handle: ({ db, companyId, input }) => usageByDay(db, companyId, input.days),
  }),
];
