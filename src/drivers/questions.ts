// A harness's questions to a person, put as one PRP question set whatever form they came in.
import * as z from "zod";
import type { SessionSink } from "../protocol/backend.ts";
import { type QuestionSet, questionSet, textRules } from "../protocol/prp/request.ts";
import { clip } from "../protocol/text.ts";

export interface Question {
  prompt: string;
  header?: string;
  /** Without any, the answer is free text. */
  options?: { value: string; label?: string; description?: string }[];
  multiple?: boolean;
  /** Takes free text beside its options. */
  open?: boolean;
  optional?: boolean;
  /** What free text must be like. */
  rules?: z.infer<typeof textRules>;
}

const words = z
  .string()
  .nullish()
  .transform((text) => text ?? undefined);

/** Options as most harnesses give them. The answer names one by its label. */
export const labelled = z.array(
  z
    .object({ label: z.string(), description: words.catch(undefined) })
    .transform(({ label, description }) => ({ value: label, description })),
);

function toPrp(question: Question, at: number, fit: typeof clip): QuestionSet["questions"][number] {
  const { prompt, header, options = [], multiple, open, optional, rules } = question;
  const asked = {
    id: `q${at + 1}`,
    header: header && fit(header, 1000),
    prompt: fit(prompt, 4000),
    required: !optional,
  };
  if (options.length === 0) return { ...asked, answerMode: "text", textValidation: rules };
  return {
    ...asked,
    answerMode: multiple ? "multi_select" : "single_select",
    options: options.map(({ value, label, description }, index) => ({
      id: String(index + 1),
      label: fit(label || value, 1000),
      description: description && fit(description, 4000),
    })),
    customAnswer: open ? { enabled: true } : undefined,
  };
}

/** For each question, the chosen values and any free text. Undefined if nobody answered, or PRP cannot put them. */
export async function askQuestions(
  sink: SessionSink,
  questions: Question[],
  title?: string,
): Promise<string[][] | undefined> {
  const fit = (text: string, max: number): string => clip(sink.redact(text), max);
  const { data: input } = questionSet.safeParse({
    schema: "paperclip.question_set.v1",
    title: title && fit(title, 1000),
    questions: questions.map((question, at) => toPrp(question, at, fit)),
  });
  const answer = input && (await sink.ask({ type: "input", input }));
  if (answer?.type !== "input") return undefined;
  return questions.map(({ options }, at) => {
    const { selectedOptionIds = [], text, customText } = answer.response.answers[`q${at + 1}`] ?? {};
    const chosen = selectedOptionIds.map((id) => options?.[Number(id) - 1]?.value);
    return [...chosen, text, customText].filter((value) => value !== undefined);
  });
}

const titled = z.array(z.object({ const: z.string(), title: words, description: words })).nullish();
const choices = z.object({ enum: z.array(z.string()).nullish(), oneOf: titled, anyOf: titled });
const field = choices.extend({ type: z.string(), title: words, description: words, items: choices.nullish() }).loose();
type Field = z.infer<typeof field>;

const form = z.object({
  message: z.string(),
  requestedSchema: z.object({ properties: z.record(z.string(), field), required: z.array(z.string()).nullish() }),
});

function optionsOf({ type, items, ...own }: Field): Question["options"] {
  if (type === "boolean") return [{ value: "Yes" }, { value: "No" }];
  const { oneOf, anyOf, enum: values } = items ?? own;
  const named = (oneOf ?? anyOf)?.map((each) => ({ ...each, value: each.const, label: each.title }));
  return named ?? values?.map((value) => ({ value }));
}

/** JSON Schema and PRP have the same names for these. One that PRP cannot hold is left to the harness. */
function rulesOf(field: Field): Question["rules"] {
  const given: Record<string, unknown> = { ...field, inputType: field.type };
  const rules = Object.entries(textRules.shape).flatMap(([name, rule]) => {
    const { data } = rule.safeParse(given[name]);
    return data === undefined ? [] : [[name, data]];
  });
  return rules.length > 0 ? Object.fromEntries(rules) : undefined;
}

function toValue({ type }: Field, values: string[]): unknown {
  if (type === "array") return values;
  if (type === "boolean") return values[0] === "Yes";
  return type === "string" ? values[0] : Number(values[0]);
}

/** Answers an elicitation, whose form is the same in ACP and MCP. */
export async function askForm(sink: SessionSink, params: unknown): Promise<{ action: string; content?: object }> {
  const { data } = form.safeParse(params);
  if (!data) return { action: "decline" };
  const { properties, required } = data.requestedSchema;
  const fields = Object.entries(properties);
  const questions = fields.map(([name, each]) => ({
    prompt: each.description ?? each.title ?? name,
    options: optionsOf(each),
    multiple: each.type === "array",
    optional: !required?.includes(name),
    rules: rulesOf(each),
  }));
  const answers = await askQuestions(sink, questions, data.message);
  if (!answers) return { action: "decline" };
  const given = fields.flatMap(([name, each], at) => (answers[at]?.length ? [[name, toValue(each, answers[at])]] : []));
  return { action: "accept", content: Object.fromEntries(given) };
}
