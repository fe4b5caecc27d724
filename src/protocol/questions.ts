// Every question to a person is a PRP question set, so that one form shows it and one function checks its answer.
import type { Answers } from "./people.ts";
import type { QuestionSet } from "./prp/request.ts";

export type Question = QuestionSet["questions"][number];
export type Answer = Answers[string];
type Option = { id: string; label: string };

/** The id of the one question that a harness's permission request is put as. */
export const PERMISSION_QUESTION = "permission";

export const textQuestion = (id: string, prompt: string): Question => ({
  id,
  prompt,
  required: true,
  answerMode: "text",
});

export const choiceQuestion = (id: string, prompt: string, options: Option[]): Question => ({
  id,
  prompt,
  required: true,
  answerMode: "single_select",
  options,
});

/** Yes or no. A confirmation and an approval are put so, and `no` refuses them. */
export const verdictQuestion = (prompt: string): Question =>
  choiceQuestion("verdict", prompt, [
    { id: "yes", label: "Approve" },
    { id: "no", label: "Reject" },
  ]);

export const setOf = (title: string, questions: Question[]): QuestionSet => ({
  schema: "paperclip.question_set.v1",
  title,
  questions,
});

export const answerTo = (answers: Answers, { id }: Question): Answer =>
  (Object.hasOwn(answers, id) && answers[id]) || {};

/** An answer in words, for an agent or a person to read. */
export function describeAnswers({ questions }: QuestionSet, answers: Answers): string {
  return questions
    .map((question) => {
      const { selectedOptionIds = [], text, customText } = answerTo(answers, question);
      const chosen = (question.options ?? []).filter(({ id }) => selectedOptionIds.includes(id));
      const words = [...chosen.map(({ id, label }) => (id === label ? id : `${label} (${id})`)), text, customText];
      return `Question: ${question.prompt}\nAnswer: ${words.filter(Boolean).join(", ") || "(none)"}`;
    })
    .join("\n\n");
}
