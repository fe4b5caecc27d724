// An agent can ask for an approval, read it and comment on it. No tool decides one.
import { BulldogError } from "../../protocol/errors.ts";
import { setOf, verdictQuestion } from "../../protocol/questions.ts";
import { addComment, listComments } from "../../store/issues/notes.ts";
import {
  findInteraction,
  type Interaction,
  listApprovals,
  toInteractionView,
} from "../../store/people/interactions.ts";
import { findIssue } from "../../store/rows.ts";
import type { Handlers, Scope } from "./handlers.ts";
import { askPerson } from "./human-input.ts";

/** A person must be able to read all that they approve. */
const MAX_PAYLOAD_CHARACTERS = 4000;

function describe(row: Interaction): object {
  const { id, issueId, title, prompt, state, answer } = toInteractionView(row);
  return { approvalId: id, taskId: issueId, approvalType: title, request: prompt, state, note: answer?.text };
}

async function findApproval({ tx, run }: Scope, id: string): Promise<Interaction> {
  const row = await findInteraction(tx, run.company_id, id);
  if (row.kind !== "approval") throw new BulldogError("not_found", `"${id}" is a question, and not an approval.`);
  return row;
}

export const approvalTools: Pick<Handlers, Extract<keyof Handlers, `${string}approval${string}`>> = {
  async request_approval(scope, { approvalType: title, payload }) {
    const prompt = JSON.stringify(payload, null, 2);
    if (prompt.length > MAX_PAYLOAD_CHARACTERS)
      throw new BulldogError("too_large", `payload may have ${MAX_PAYLOAD_CHARACTERS} characters at most.`);
    const input = setOf(title, [verdictQuestion(prompt)]);
    const approvalId = await askPerson(scope, { kind: "approval", title, prompt, payload: { input } });
    return { approvalId, state: "pending", next: "End your turn now. You will be told the decision." };
  },

  list_approvals: async ({ tx, run }, { limit }) => (await listApprovals(tx, run.company_id, limit)).map(describe),

  async get_approval(scope, { approvalId }) {
    const row = await findApproval(scope, approvalId);
    const { key, title, status } = await findIssue(scope.tx, row.company_id, row.issue_id);
    return {
      ...describe(row),
      task: { key, title, status },
      comments: await listComments(scope.tx, "approval_id", row.id),
    };
  },

  async comment_on_approval(scope, { approvalId, body }) {
    return { commentId: await addComment(scope.tx, scope.run, body, (await findApproval(scope, approvalId)).id) };
  },
};
