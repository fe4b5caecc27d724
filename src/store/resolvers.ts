// What and who could settle an attention request, short of a person.
import type { AgentView } from "../protocol/agents.ts";
import { type IssueSpec, ONE_SHOT_HARNESS } from "../protocol/issue.ts";
import { listAgents } from "./agents.ts";
import { listBlockers } from "./dependencies.ts";
import { Gate } from "./gate.ts";
import { listDocuments, readDocument } from "./notes.ts";
import type { Db, Row } from "./tables.ts";

const MAX_DELEGATED = 10;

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

/** An issue that was itself delegated, or has delegated much, asks no other agent. */
export async function listColleagues(db: Db, issue: Row<"issues">): Promise<AgentView[]> {
  if (issue.budget_issue_id || (await listBlockers(db, issue.id)).length >= MAX_DELEGATED) return [];
  const { agent: own, permissions }: IssueSpec = JSON.parse(issue.spec_json);
  // Narrower permissions were checked against the issue's own harness alone.
  const fits = (harness: string): boolean =>
    permissions === "approve-all" ? harness !== ONE_SHOT_HARNESS : harness === own.harness;
  const gate = await Gate.read(db, issue.company_id);
  return (await listAgents(db, issue.company_id)).filter(
    ({ id, paused, agent }) => id !== issue.agent_id && !paused && !gate.spentBudget(id) && fits(agent.harness),
  );
}
