import type { AgentProfile, AgentView } from "../../protocol/agents.ts";
import { canonicalJson, digest } from "../../protocol/canonical.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { AgentSpec } from "../../protocol/issue.ts";
import { ENDED } from "../rows.ts";
import { type Db, escapeId, now, type Row } from "../tables.ts";

function toView({ agent_id, profile_json, state }: Row<"saved_agents">): AgentView {
  return { ...JSON.parse(profile_json), id: agent_id, paused: state === "paused" };
}

/** Returns an agent's id. A saved agent is known by its name, and any other by its whole spec. */
export async function ensureAgent(tx: Db, companyId: string, agent: AgentSpec): Promise<string> {
  const id = `agent-${(await digest([companyId, agent.name ?? agent])).slice(0, 24)}`;
  await tx
    .insertInto("agents")
    .values({
      id,
      company_id: companyId,
      label: agent.name ?? escapeId(agent.harness),
      spec_json: canonicalJson(agent),
      created_at: now(),
    })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return id;
}

export async function listAgents(db: Db, companyId: string): Promise<AgentView[]> {
  const saved = db.selectFrom("saved_agents").selectAll().where("company_id", "=", companyId);
  return (await saved.orderBy("name").execute()).map(toView);
}

/** Finds a saved agent by its name or id. */
export async function findAgent(db: Db, companyId: string, name: string): Promise<AgentView> {
  const row = await db
    .selectFrom("saved_agents")
    .selectAll()
    .where("company_id", "=", companyId)
    .where((where) => where("name", "=", escapeId(name)).or("agent_id", "=", escapeId(name)))
    .executeTakeFirst();
  if (!row)
    throw new BulldogError("not_found", `There is no saved agent "${name}". List them with \`bulldog agent ls\`.`);
  return toView(row);
}

const profileJson = (profile: AgentProfile): string =>
  JSON.stringify({ ...profile, agent: { ...profile.agent, name: profile.name } });

export function addAgent(db: Db, companyId: string, profile: AgentProfile): Promise<AgentView> {
  const { name } = profile;
  return db.transaction().execute(async (tx) => {
    const agent_id = await ensureAgent(tx, companyId, { ...profile.agent, name });
    const row = await tx
      .insertInto("saved_agents")
      .values({ agent_id, company_id: companyId, name, profile_json: profileJson(profile), state: "active" })
      .onConflict((conflict) => conflict.doNothing())
      .returningAll()
      .executeTakeFirst();
    if (row) return toView(row);
    throw new BulldogError("wrong_state", `There is already an agent "${name}". Change it with \`bulldog agent set\`.`);
  });
}

export async function changeAgent(
  db: Db,
  companyId: string,
  name: string,
  change: { profile: AgentProfile } | { state: Row<"saved_agents">["state"] },
): Promise<AgentView> {
  const agent = await findAgent(db, companyId, name);
  if ("profile" in change && change.profile.name !== agent.name)
    throw new BulldogError("bad_request", "An agent keeps its name. Add one under the new name.");
  const values = "profile" in change ? { profile_json: profileJson(change.profile) } : change;
  await db.updateTable("saved_agents").set(values).where("agent_id", "=", agent.id).execute();
  return findAgent(db, companyId, name);
}

/** Refused while the agent has open issues, which would otherwise slip its pause and its limits. */
export async function removeAgent(db: Db, companyId: string, name: string): Promise<AgentView> {
  const agent = await findAgent(db, companyId, name);
  const open = await db
    .selectFrom("issues")
    .select("key")
    .where("agent_id", "=", agent.id)
    .where("status", "not in", ENDED)
    .executeTakeFirst();
  if (open)
    throw new BulldogError("wrong_state", `${agent.name} still has issue ${open.key} open. Finish or cancel it first.`);
  await db.deleteFrom("saved_agents").where("agent_id", "=", agent.id).execute();
  return agent;
}
