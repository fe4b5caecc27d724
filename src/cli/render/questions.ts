// Shows a request in a terminal, and turns what a person types into its answers.
import { createInterface } from "node:readline";
import { BulldogError } from "../../protocol/errors.ts";
import type { Answers, RequestView } from "../../protocol/people.ts";
import type { Answer, Question } from "../../protocol/questions.ts";
import { nameSome } from "../../protocol/text.ts";
import { indent, inert } from "../output.ts";

/** The agent's words are indented, so that they cannot pass for Bulldog's. */
const quoted = (...lines: (string | undefined)[]): string => indent(inert(lines.filter(Boolean).join("\n")), "  ");

function renderQuestion({ prompt, helpText, options = [], answerMode }: Question): string {
  const choices = options.map(
    ({ id, label, description }) =>
      `  ${id === label ? "" : `${id}: `}${[label, description].filter(Boolean).join(". ")}`,
  );
  return quoted(
    prompt,
    helpText,
    ...choices,
    answerMode === "multi_select" ? "(any of these, with commas between)" : "",
  );
}

function renderHeading({ kind, input }: RequestView): string {
  const title = input.title === input.questions[0]?.prompt ? "" : input.title;
  const lead = kind === "permission" ? "The agent asks for permission:" : "Waiting for an answer:";
  return title || input.description ? `${lead}\n${quoted(title, input.description)}` : lead;
}

export function renderRequest(request: RequestView): string {
  return [renderHeading(request), ...request.input.questions.map(renderQuestion)].join("\n");
}

function parseAnswer(question: Question, typed: string): Answer {
  if (question.answerMode === "text") return { text: typed };
  const { options } = question;
  const find = (word: string): string | undefined => {
    const same = (text: string): boolean => text.toLowerCase() === word.trim().toLowerCase();
    const exact = options.find(({ id }) => id === word.trim());
    return (exact ?? options.find(({ id, label }) => same(id) || same(label)))?.id;
  };
  const words = question.answerMode === "multi_select" && !find(typed) ? typed.split(",") : [typed];
  const chosen = words.filter((word) => word.trim() !== "").map(find);
  if (chosen.every((id) => id !== undefined)) return { selectedOptionIds: [...new Set(chosen)] };
  if (question.customAnswer) return { customText: typed };
  const offered = options.map(({ id }) => id);
  throw new BulldogError("bad_usage", `"${typed}" is not on offer. Choose from: ${nameSome(offered, 20)}.`);
}

/** Takes one word or quoted phrase for each question. A single question takes them all. */
export function parseAnswers({ input: { questions } }: RequestView, words: string[]): Answers {
  const [first] = questions;
  const typed = questions.length > 1 ? words : [words.join(first?.answerMode === "multi_select" ? "," : " ")];
  if (typed.length > questions.length)
    throw new BulldogError("bad_usage", `There are ${questions.length} questions. Quote an answer of several words.`);
  return Object.fromEntries(questions.map((question, at) => [question.id, parseAnswer(question, typed[at] ?? "")]));
}

/** Asks each question in the terminal. Returns nothing at the end of input, or once `signal` aborts. */
export async function readAnswers(request: RequestView, signal: AbortSignal): Promise<string[] | undefined> {
  // The terminal edits the line itself, so Ctrl-C stays a signal.
  const reader = createInterface({ input: process.stdin, terminal: false, signal });
  const lines = reader[Symbol.asyncIterator]();
  const typed: string[] = [];
  process.stderr.write(`${renderHeading(request)}\n`);
  try {
    for (const question of request.input.questions) {
      process.stderr.write(`${renderQuestion(question)}\n> `);
      const { done, value } = await lines.next();
      if (done) return undefined;
      typed.push(value);
    }
    return typed;
  } finally {
    reader.close();
  }
}
