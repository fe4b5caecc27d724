import { runInNewContext } from "node:vm";
import { BulldogError } from "../../protocol/errors.ts";
import type { Answers } from "../../protocol/people.ts";
import type { QuestionSet } from "../../protocol/prp/request.ts";
import { type Answer, answerTo, type Question } from "../../protocol/questions.ts";
import { headline, nameSome } from "../../protocol/text.ts";

const BACKTRACKING_MS = 100;

/** A pattern that no engine can read asks for nothing. */
function backtrack(pattern: string, text: string): boolean {
  try {
    return runInNewContext('new RegExp(pattern, "u").test(text)', { pattern, text }, { timeout: BACKTRACKING_MS });
  } catch (error) {
    return (error as Error).name === "SyntaxError";
  }
}

/** RE2 runs in linear time. What it lacks, such as a look-ahead, gets a fixed time in which to match. */
async function matches(pattern: string, text: string): Promise<boolean> {
  const { RE2JS, RE2JSException } = await import("re2js");
  try {
    return RE2JS.compile(RE2JS.translateRegExp(pattern)).test(text);
  } catch (error) {
    if (error instanceof RE2JSException) return backtrack(pattern, text);
    throw error;
  }
}

async function faultOfText({ textValidation: rules = {} }: Question, text: string): Promise<string | undefined> {
  const { minLength = 0, maxLength = Infinity, minimum = -Infinity, maximum = Infinity, inputType, pattern } = rules;
  const { length } = Array.from(text);
  if (length < minLength) return `needs at least ${minLength} characters`;
  if (length > maxLength) return `takes at most ${maxLength} characters`;
  if (inputType === "number" || inputType === "integer") {
    const value = Number(text);
    if (!Number.isFinite(value)) return "needs a number";
    if (inputType === "integer" && !Number.isInteger(value)) return "needs a whole number";
    if (value < minimum) return `needs at least ${minimum}`;
    if (value > maximum) return `takes at most ${maximum}`;
  }
  return pattern && !(await matches(pattern, text)) ? `needs text that matches ${pattern}` : undefined;
}

async function faultOf(question: Question, answer: Answer): Promise<string | undefined> {
  const { selectedOptionIds: chosen = [], text, customText } = answer;
  const typed = (question.answerMode === "text" ? text : customText)?.trim() && (text ?? customText);
  if (question.answerMode === "text") {
    if (chosen.length > 0 || customText !== undefined) return "takes text only";
  } else {
    const offered = question.options.map(({ id }) => id);
    const isStray = text !== undefined || (customText !== undefined && !question.customAnswer);
    if (isStray || chosen.some((id) => !offered.includes(id))) return `takes only: ${nameSome(offered, 20)}`;
    if (question.answerMode === "single_select" && chosen.length + (typed ? 1 : 0) > 1) return "takes one choice";
  }
  if (typed) return faultOfText(question, typed);
  return question.required && chosen.length === 0 ? "needs an answer" : undefined;
}

/** Refuses answers that the questions did not offer. */
export async function checkAnswers({ questions }: QuestionSet, answers: Answers): Promise<void> {
  const stray = Object.keys(answers).find((id) => !questions.some((question) => question.id === id));
  if (stray !== undefined) throw new BulldogError("bad_request", `There is no question "${stray}".`);
  for (const question of questions) {
    const fault = await faultOf(question, answerTo(answers, question));
    if (fault) throw new BulldogError("bad_request", `"${headline(question.prompt)}" ${fault}.`);
  }
}
