import type { NewInteraction } from "../../protocol/attention.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { describeInvalid } from "../../protocol/invalid.ts";
import { type QuestionSet, questionSet } from "../../protocol/prp/request.ts";
import { choiceQuestion, type Question, setOf, textQuestion, verdictQuestion } from "../../protocol/questions.ts";
import type { ToolInput } from "../../protocol/tools.ts";
import { listDocuments } from "../../store/issues/notes.ts";
import { listInteractions, openInteraction } from "../../store/people/interactions.ts";
import { ownedBy } from "../../store/rows.ts";
import type { Scope } from "./handlers.ts";

const MAX_PENDING = 10;

type Request = ToolInput<"request_human_input">;

const VERDICTS = [
  { id: "approve", label: "Approve" },
  { id: "reject", label: "Reject" },
  { id: "defer", label: "Defer" },
];

function questionsOf({ interactionKind, prompt, payload: { questions = [], items = [] } = {} }: Request): Question[] {
  if (interactionKind === "confirmation") return [verdictQuestion(prompt)];
  if (interactionKind === "questions") {
    if (questions.length === 0) return [textQuestion("answer", prompt)];
    return questions.map(({ id, prompt, options, selectionMode }) =>
      options?.length
        ? { id, prompt, options, required: true, answerMode: `${selectionMode ?? "single"}_select` }
        : textQuestion(id, prompt),
    );
  }
  if (items.length === 0) throw new BulldogError("bad_request", `${interactionKind} needs payload.items.`);
  if (interactionKind === "item_verdicts") return items.map(({ id, label }) => choiceQuestion(id, label, VERDICTS));
  return [{ id: "items", prompt, options: items, required: false, answerMode: "multi_select" }];
}

const hasRepeats = (items: { id: string }[] = []): boolean => new Set(items.map(({ id }) => id)).size < items.length;

/** Puts any of the five kinds of request as a question set. */
function toQuestionSet(request: Request): QuestionSet {
  const questions = questionsOf(request);
  if (hasRepeats(questions) || questions.some(({ options }) => hasRepeats(options)))
    throw new BulldogError("bad_request", "Each question, option and item needs an id of its own.");
  const description = questions[0]?.prompt === request.prompt ? undefined : request.prompt;
  const { data, error } = questionSet.safeParse({ ...setOf(request.title, questions), description });
  if (error) throw new BulldogError("bad_request", describeInvalid(error));
  return data;
}

export async function askPerson({ tx, run, waitFor }: Scope, question: NewInteraction): Promise<string> {
  const pending = (await listInteractions(tx, run.issue_id)).filter(({ state }) => state === "pending");
  if (pending.length >= MAX_PENDING)
    throw new BulldogError("too_large", `${MAX_PENDING} questions are open already. End your turn and wait for them.`);
  if (question.policy !== "none")
    waitFor({ kind: "response_wake", summary: `Waiting for an answer: ${question.title}` });
  return openInteraction(tx, ownedBy(run), { ...question, runId: run.id });
}

export async function requestHumanInput(scope: Scope, request: Request): Promise<object> {
  const { interactionKind: kind, title, prompt, continuationPolicy: policy, targetRevisionId } = request;
  const input = toQuestionSet(request);
  if (targetRevisionId) {
    const target = (await listDocuments(scope.tx, scope.issue.id)).find((each) => each.revisionId === targetRevisionId);
    if (!target)
      throw new BulldogError("revision_conflict", "That is not the latest revision of one of your documents.");
    input.title = `${title} (document "${target.key}", revision ${target.revision})`;
  }
  const interactionId = await askPerson(scope, { kind, title, prompt, policy, payload: { input, targetRevisionId } });
  return { interactionId, next: policy === "none" ? "Go on." : "End your turn now. You will be told the answer." };
}
