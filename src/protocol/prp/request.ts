import * as z from "zod";
import { anyObject, name, natural, text, uniqueArray, upTo } from "./fields.ts";

const option = z.strictObject({
  id: name(160),
  label: name(1000),
  description: upTo(4000).optional(),
  recommended: z.boolean().optional(),
});

export const textRules = z.strictObject({
  minLength: natural.max(100_000).optional(),
  maxLength: natural.max(100_000).optional(),
  pattern: upTo(1000).optional(),
  inputType: z.enum(["text", "number", "integer"]).optional(),
  minimum: z.number().optional(),
  maximum: z.number().optional(),
});

const asked = {
  id: name(160),
  header: upTo(1000).optional(),
  prompt: name(4000),
  helpText: upTo(4000).optional(),
  required: z.boolean(),
  textValidation: textRules.optional(),
};

const question = z.discriminatedUnion("answerMode", [
  z.strictObject({ ...asked, answerMode: z.literal("text"), options: z.array(option).max(0).optional() }),
  z.strictObject({
    ...asked,
    answerMode: z.enum(["single_select", "multi_select"]),
    options: z.array(option).min(1).max(128),
    customAnswer: z
      .strictObject({ enabled: z.literal(true), label: upTo(1000).optional(), placeholder: upTo(1000).optional() })
      .optional(),
  }),
]);

export const questionSet = z.strictObject({
  schema: z.literal("paperclip.question_set.v1"),
  title: upTo(1000).optional(),
  description: upTo(4000).optional(),
  submitLabel: upTo(200).optional(),
  questions: z.array(question).min(1).max(64),
});
export type QuestionSet = z.infer<typeof questionSet>;

export const questionResponse = z.strictObject({
  schema: z.literal("paperclip.question_response.v1"),
  answers: z.record(
    name(160),
    z.strictObject({
      selectedOptionIds: uniqueArray(name(160)).optional(),
      text: upTo(100_000).optional(),
      customText: upTo(100_000).optional(),
    }),
  ),
});
export type QuestionResponse = z.infer<typeof questionResponse>;

const runtime = {
  requestKind: z.literal("runtime"),
  requestId: name(160),
  status: z.enum(["pending", "resolved", "expired", "cancelled"]),
  prompt: name(4000),
};

export const prpRequest = z.discriminatedUnion("schema", [
  z.looseObject({
    ...runtime,
    schema: z.literal("paperclip.runtime_request.v1"),
    type: z.enum(["permission", "input"]),
    choices: z.array(z.looseObject({ key: text, label: text })).optional(),
  }),
  z.strictObject({
    ...runtime,
    schema: z.literal("paperclip.runtime_request.v2"),
    type: z.literal("input"),
    input: questionSet,
    origin: z
      .strictObject({ adapter: name(160), provider: name(160).optional(), method: name(500).optional() })
      .optional(),
    turnId: name(240).optional(),
    itemId: name(240).optional(),
  }),
  z.looseObject({
    schema: z.literal("paperclip.interaction_request.v1"),
    requestKind: z.literal("issue_thread"),
    requestId: name(160),
    kind: z.enum([
      "request_confirmation",
      "request_checkbox_confirmation",
      "request_item_verdicts",
      "ask_user_questions",
      "suggest_tasks",
    ]),
    blocking: z.boolean(),
    payload: anyObject,
  }),
]);
export type PrpRequest = z.infer<typeof prpRequest>;
