// Answers what an agent asks of its client.
import * as z from "zod";
import type { SessionSink } from "../../protocol/backend.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import { isAllowed } from "../permissions.ts";
import { askForm, askQuestions } from "../questions.ts";
import { toolFields } from "./tool-calls.ts";
import { planEntries, type Updates } from "./updates.ts";

const permission = z.object({
  toolCall: toolFields,
  options: z.array(z.object({ optionId: z.string(), kind: z.string() })),
});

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

const CANCELLED = { outcome: { outcome: "cancelled" } };

export interface Asker {
  launch: HarnessLaunch;
  sink: SessionSink;
  updates: Updates;
}

async function permit({ launch, sink, updates }: Asker, params: unknown): Promise<object> {
  const { toolCall, options } = permission.parse(params);
  // A request to leave plan mode holds the plan itself.
  const plan = toolCall.kind === "switch_mode" && toolCall.content?.[0]?.content?.text;
  if (plan) updates.activity.text(toolCall.toolCallId, plan);
  const allows = await isAllowed(launch, sink, updates.calls.action(toolCall));
  updates.turn.wasDenied ||= !allows;
  // Option ids differ between agents, and their kinds do not. Leave for always would outlive a narrower mode.
  const widest = (launch.permissions ?? "approve-all") === "approve-all" ? ["allow_always"] : [];
  const kinds = allows ? ["allow_once", ...widest] : ["reject_once"];
  const [option] = kinds.flatMap((kind) => options.filter((each) => each.kind === kind));
  return option ? { outcome: { outcome: "selected", optionId: option.optionId } } : CANCELLED;
}

async function askCursorQuestions({ sink }: Asker, params: unknown): Promise<object> {
  const { title, questions } = cursorQuestions.parse(params);
  const asked = questions.map(({ prompt, options, allowMultiple }) => ({
    prompt,
    multiple: allowMultiple,
    options: options.map(({ id, label }) => ({ value: id, label })),
  }));
  const chosen = await askQuestions(sink, asked, title);
  const answers = chosen && questions.map(({ id }, at) => ({ questionId: id, selectedOptionIds: chosen[at] }));
  return answers ? { outcome: { outcome: "answered", answers } } : CANCELLED;
}

/** Accepting a plan changes nothing by itself: the run's modes still bind each step. */
async function acceptCursorPlan({ updates: { activity } }: Asker, params: unknown): Promise<object> {
  const { toolCallId, plan, todos } = cursorPlan.parse(params);
  activity.text(toolCallId, plan);
  activity.plan(todos);
  return { outcome: { outcome: "accepted" } };
}

export const REQUESTS: Record<string, (asker: Asker, params: unknown) => Promise<object>> = {
  "session/request_permission": permit,
  "elicitation/create": ({ sink }, params) => askForm(sink, params),
  "cursor/ask_question": askCursorQuestions,
  "cursor/create_plan": acceptCursorPlan,
};
