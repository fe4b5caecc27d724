// What and who could settle an attention request, short of a person.
import { type AgentView, misfit } from "../../protocol/agents.ts";
import { type IssueSpec, ONE_SHOT_HARNESS } from "../../protocol/issue.ts";
import { listAgents } from "../company/agents.ts";
import { Gate } from "../dispatch/gate.ts";
import { roomToDelegate } from "../issues/lineage.ts";
import { listDocuments, readDocument } from "../issues/notes.ts";
import type { Db, Row } from "../tables.ts";
import { listRequests } from "./attention.ts";

export async function listSources(
  db: Db,
  issueId: string,
): Promise<{ resource: string; version: string; text: string }[]> {
  const sources = [];
  for (const { key, revision } of await listDocuments(db, issueId)) {
    const { body } = await readDocument(db, issueId, key);
    sources.push({ resource: `document:${key}`, version: `document:${key}@${revision}`, text: body });
  }
  return sources;
}

/** An issue that was itself delegated, or may delegate no more, asks no other agent. */
export async function listColleagues(db: Db, issue: Row<"issues">): Promise<AgentView[]> {
  const spec: IssueSpec = JSON.parse(issue.spec_json);
  if (spec.parent || spec.withhold.includes("delegation:tasks:create")) return [];
  // A report's requests are all routed before the first of them becomes an issue.
  const promised = (await listRequests(db, issue.id)).filter(
    ({ state, route, waits_on }) => state === "routed" && route === "agent" && !waits_on,
  );
  if ((await roomToDelegate(db, issue)) <= promised.length) return [];
  const gate = await Gate.read(db, issue.company_id);
  return (await listAgents(db, issue.company_id))
    .filter((each) => each.agent.harness !== ONE_SHOT_HARNESS && !misfit(spec, each))
    .filter(({ id, paused }) => id !== issue.agent_id && !paused && !gate.spentBudget(id));
}
