// Bulldog's questions and reviews as Paperclip's `ask_user_questions`, and its answers as Bulldog's.
import type { Answers, RequestView } from "../protocol/people.ts";
import { type Answer, type Question, setOf, verdictQuestion } from "../protocol/questions.ts";
import { pendingRequests } from "../protocol/requests.ts";
import { headline } from "../protocol/text.ts";
import type { IssueView } from "../protocol/views.ts";
import type { GivenAnswer } from "./contract.ts";

export type Request = Pick<RequestView, "id" | "kind" | "input">;

/** Paperclip has no text question. It has an option that opens a text field. */
const OWN_WORDS = { id: "bulldog:text", label: "Write an answer", freeText: true };

/** All that an issue waits to hear from a person. A review's id ties it to the work that was shown. */
export function requestsOf({ path, interactions, summary }: IssueView): Request[] {
  if (path?.kind !== "review") return pendingRequests(interactions);
  const question = {
    ...verdictQuestion("Is the work done? To send it back, say what to change."),
    customAnswer: { enabled: true as const },
  };
  const id = `review:${summary.runId}:${summary.statusVersionAfter}`;
  return [...pendingRequests(interactions), { id, kind: "review", input: setOf("Review", [question]) }];
}

const takesText = (question: Question): boolean => question.answerMode === "text" || Boolean(question.customAnswer);

export function toInteraction({ kind, input }: Request): object {
  const questions = input.questions.map((question) => ({
    id: question.id,
    prompt: question.prompt,
    helpText: question.helpText ?? input.description,
    required: question.required,
    selectionMode: question.answerMode === "multi_select" ? "multi" : "single",
    allowOther: takesText(question),
    options: [...(question.options ?? []), ...(takesText(question) ? [OWN_WORDS] : [])],
  }));
  // A comment sends work in review back, while a question still needs its answer.
  const supersedeOnUserComment = kind === "review";
  const payload = { version: 1, title: headline(input.title ?? "", 120), supersedeOnUserComment, questions };
  return { kind: "ask_user_questions", resolverPolicy: "human_only", continuationPolicy: "wake_assignee", payload };
}

function toAnswer(question: Question, { optionIds, otherText }: GivenAnswer): Answer {
  if (question.answerMode === "text") return { text: otherText ?? "" };
  const selectedOptionIds = optionIds.filter((id) => id !== OWN_WORDS.id);
  return { selectedOptionIds, ...(otherText && takesText(question) && { customText: otherText }) };
}

export function toAnswers({ input }: Request, given: GivenAnswer[]): Answers {
  return Object.fromEntries(
    input.questions.flatMap((question) =>
      given
        .filter(({ questionId }) => questionId === question.id)
        .map((each) => [question.id, toAnswer(question, each)]),
    ),
  );
}
