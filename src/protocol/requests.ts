// An interaction as a person answers it.
import type { InteractionView } from "./attention.ts";
import type { Answers, RequestView } from "./people.ts";
import type { QuestionSet } from "./prp/request.ts";
import { choiceQuestion, type Question, setOf, textQuestion, verdictQuestion } from "./questions.ts";

const TAKES_VERDICT = new Set(["approval", "confirmation"]);

interface RequestPayload {
  input?: QuestionSet;
  /** The runner's id for a request of its harness. */
  requestId?: string;
  targetRevisionId?: string;
  /** The choices of an attention request. */
  choices?: string[];
}

export const payloadOf = ({ payload }: InteractionView): RequestPayload => payload ?? {};

/** For an interaction that the arbiter opened, which comes with no question set. */
function questionOf(interaction: InteractionView): Question {
  const { kind, prompt } = interaction;
  if (TAKES_VERDICT.has(kind)) return verdictQuestion(prompt);
  const options = payloadOf(interaction).choices?.map((choice) => ({ id: choice, label: choice }));
  return options?.length ? choiceQuestion("answer", prompt, options) : textQuestion("answer", prompt);
}

export function toRequest(interaction: InteractionView): RequestView {
  const { id, issueId, kind, title, createdAt } = interaction;
  const input = payloadOf(interaction).input ?? setOf(title, [questionOf(interaction)]);
  return { id, issueId, kind, createdAt, input };
}

/** A review is not among them: `approve` and `reject` settle that. */
export function pendingRequests(interactions: InteractionView[]): RequestView[] {
  return interactions.filter(({ state, kind }) => state === "pending" && kind !== "review").map(toRequest);
}

export function isRefusal(kind: string, answers: Answers): boolean {
  const chosen = Object.values(answers).flatMap(({ selectedOptionIds = [] }) => selectedOptionIds);
  if (kind === "checkbox" || kind === "suggest_tasks") return chosen.length === 0;
  return kind === "permission" ? chosen[0] === "deny" : TAKES_VERDICT.has(kind) && chosen[0] === "no";
}

/** It names the request, so that the answer cannot land on a later one that nobody has read. */
export function answerCommand(key: string, { id, input }: RequestView): string {
  const blanks = input.questions.map(({ answerMode }) => (answerMode === "text" ? '"TEXT"' : "CHOICE"));
  return `bulldog answer ${key} --request ${id.slice(0, 8)} ${blanks.join(" ")}`;
}
