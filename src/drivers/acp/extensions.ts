// The requests that Cursor and Grok add to ACP. Each blocks its agent until it is answered.
import * as z from "zod";
import { askQuestions, labelled } from "../questions.ts";
import type { Asker } from "./requests.ts";
import { maybe } from "./tool-calls.ts";
import { planEntries } from "./updates.ts";

const cursorQuestions = z.object({
  title: z.string().optional(),
  questions: z.array(
    z.object({
      id: z.string(),
      prompt: z.string(),
      options: z.array(z.object({ id: z.string(), label: z.string() })),
      allowMultiple: z.boolean().optional(),
    }),
  ),
});

const cursorPlan = z.object({ toolCallId: z.string(), plan: z.string(), todos: planEntries });

const grokQuestions = z.object({
  questions: z.array(z.object({ question: z.string(), options: labelled, multiSelect: maybe(z.boolean()) })),
});

const grokPlan = z.object({ toolCallId: z.string(), planContent: maybe(z.string()) });

async function askCursorQuestions({ sink }: Asker, params: unknown): Promise<object> {
  const { title, questions } = cursorQuestions.parse(params);
  const asked = questions.map(({ prompt, options, allowMultiple }) => ({
    prompt,
    multiple: allowMultiple,
    options: options.map(({ id, label }) => ({ value: id, label })),
  }));
  const chosen = await askQuestions(sink, asked, title);
  const answers = chosen && questions.map(({ id }, at) => ({ questionId: id, selectedOptionIds: chosen[at] }));
  return { outcome: answers ? { outcome: "answered", answers } : { outcome: "cancelled" } };
}

/** Accepting a plan changes nothing by itself: the run's modes still bind each step. */
async function acceptCursorPlan({ updates: { activity } }: Asker, params: unknown): Promise<object> {
  const { toolCallId, plan, todos } = cursorPlan.parse(params);
  activity.text(toolCallId, plan);
  activity.plan(todos);
  return { outcome: { outcome: "accepted" } };
}

async function askGrokQuestions({ sink }: Asker, params: unknown): Promise<object> {
  const { questions } = grokQuestions.parse(params);
  const asked = questions.map(({ question, options, multiSelect }) => ({
    prompt: question,
    multiple: multiSelect,
    options,
  }));
  const chosen = await askQuestions(sink, asked);
  if (!chosen) return { outcome: "cancelled" };
  return { outcome: "accepted", answers: Object.fromEntries(asked.map(({ prompt }, at) => [prompt, chosen[at]])) };
}

async function leaveGrokPlan({ launch, updates }: Asker, params: unknown): Promise<object> {
  const { toolCallId, planContent } = grokPlan.parse(params);
  if (planContent) updates.activity.text(toolCallId, planContent);
  if ((launch.workMode ?? "standard") === "standard") return { outcome: "approved" };
  updates.turn.wasDenied = true;
  return { outcome: "cancelled", feedback: "This run is read-only. Report the plan with paperclip_finish." };
}

export const EXTENSIONS = {
  "cursor/ask_question": askCursorQuestions,
  "cursor/create_plan": acceptCursorPlan,
  "_x.ai/ask_user_question": askGrokQuestions,
  "_x.ai/exit_plan_mode": leaveGrokPlan,
};
