import { agentProfile } from "../../protocol/agents.ts";
import { settingsChange } from "../../protocol/settings.ts";
import { addAgent, changeAgent, findAgent, listAgents, removeAgent } from "../../store/agents.ts";
import { readSettings, writeSettings } from "../../store/settings.ts";
import { type Route, route } from "./route.ts";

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
    handle: ({ db, companyId, input }) => writeSettings(db, companyId, input),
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
    handle: async ({ db, companyId, input, http }) => http.json(await addAgent(db, companyId, input), 201),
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
    handle: ({ db, companyId, id, input }) => changeAgent(db, companyId, id, { profile: input }),
  }),
  route({
    method: "post",
    path: "/agents/:id/pause",
    summary: "Start no run of this agent. Those under way finish",
    handle: ({ db, companyId, id }) => changeAgent(db, companyId, id, { state: "paused" }),
  }),
  route({
    method: "post",
    path: "/agents/:id/resume",
    summary: "Let a paused agent run again",
    handle: ({ db, companyId, id }) => changeAgent(db, companyId, id, { state: "active" }),
  }),
  route({
    method: "post",
    path: "/agents/:id/remove",
    summary: "Forget a saved agent that has no open issue",
    handle: ({ db, companyId, id }) => removeAgent(db, companyId, id),
  }),
];
