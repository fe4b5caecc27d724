import type { AgentView } from "../../protocol/agents.ts";
import type { Contract } from "../../protocol/contract.ts";
import { latestContract } from "../../store/issues/contracts.ts";
import { listBlockers } from "../../store/issues/dependencies.ts";
import { listDocuments } from "../../store/issues/notes.ts";
import { listInteractions, toInteractionView } from "../../store/people/interactions.ts";
import { fromJson } from "../../store/tables.ts";
import type { Scope } from "./handlers.ts";

export function describeAgent({ id, name, expertise, paused, agent }: AgentView): object {
  return { actorId: id, name, expertise, paused, harness: agent.harness, model: agent.model };
}

export async function taskContext({ tx, issue, run, spec }: Scope): Promise<object> {
  const contract = fromJson<Contract>((await latestContract(tx, issue.id))?.contract_json);
  const interactions = (await listInteractions(tx, issue.id)).map(toInteractionView);
  return {
    task: { id: issue.id, key: issue.key, status: issue.status, mode: spec.mode, description: spec.task },
    actorId: run.agent_id,
    parentId: spec.parent,
    contractRevision: String(contract?.revision),
    criteria: contract?.criteria.map(({ id, description, assessmentMode }) => ({ id, description, assessmentMode })),
    requiredArtifacts: contract?.requiredArtifacts,
    blockedBy: (await listBlockers(tx, issue.id)).map(({ id, key, status, summary }) => ({ id, key, status, summary })),
    documents: (await listDocuments(tx, issue.id)).map(({ key, title }) => ({ key, title })),
    questions: interactions.map(({ id, title, state, answer }) => ({ id, title, state, answer: answer?.text })),
  };
}
