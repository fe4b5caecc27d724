// What passes between a person and an agent: messages, questions and what the agent leaves to be read.
import * as z from "zod";
import { MAX_TASK_CHARACTERS, variables } from "./issue.ts";
import { name } from "./prp/fields.ts";
import { type QuestionSet, questionResponse } from "./prp/request.ts";
import type { IssueView } from "./views.ts";

const message = z.string().trim().min(1).max(MAX_TASK_CHARACTERS);

export const sayRequest = z.strictObject({
  text: message,
  /** Keeps it for after the current turn, even if that could be steered. */
  queue: z.boolean().optional(),
  variables: variables.optional(),
});
export type SayRequest = z.infer<typeof sayRequest>;

export const interruptRequest = z.strictObject({ text: message.optional() });
export type InterruptRequest = z.infer<typeof interruptRequest>;

export const answerRequest = z.strictObject({
  requestId: name(160),
  answers: questionResponse.shape.answers,
  /** Who answers, for a request that is addressed to someone. */
  by: name(160).optional(),
  variables: variables.optional(),
});
export type AnswerRequest = z.infer<typeof answerRequest>;
export type Answers = AnswerRequest["answers"];

/** How input reached the agent: within a turn, as the reply that its harness waited for, or opening a turn. */
export type Delivery = "steered" | "answered" | "prompted";

/** The receipt for one piece of a person's input. */
export interface MessageView {
  id: string;
  text: string;
  /** `queued` until the agent has it. */
  delivery: Delivery | "queued";
  /** The run that got it. */
  runId: string | null;
  createdAt: string;
}

export interface InputReceipt {
  message: MessageView | null;
  issue: IssueView;
}

/** A question that waits for a person. Every kind is put as a question set. */
export interface RequestView {
  id: string;
  issueId: string;
  kind: string;
  input: QuestionSet;
  createdAt: string;
}

export interface CommentView {
  id: string;
  body: string;
  runId: string;
  createdAt: string;
}

export interface RevisionView {
  revisionId: string;
  key: string;
  revision: number;
  title: string;
  changeSummary: string | null;
  createdAt: string;
}

export interface DocumentView extends RevisionView {
  body: string;
}

export interface DeliverableView {
  id: string;
  filename: string;
  title: string;
  contentType: string;
  byteSize: number;
  sha256: string;
}

/** What an issue holds besides its code. */
export interface Notes {
  comments: CommentView[];
  messages: MessageView[];
  documents: RevisionView[];
  deliverables: DeliverableView[];
}

/** The payload of `turn.steer` and `request.resolve`. */
export const inputCommand = z.strictObject({
  messageId: name(160),
  text: z.string(),
  /** For an answer: the request that a harness may still be waiting on. */
  requestId: name(160).optional(),
  answers: questionResponse.shape.answers.optional(),
  /** For the next turn, and not for this one. */
  isHeld: z.boolean().optional(),
});
export type InputCommand = z.infer<typeof inputCommand>;
