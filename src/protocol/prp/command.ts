import * as z from "zod";
import { anyObject, checkPayload, name, positive, timestamp } from "./fields.ts";

const v1Types = z.enum([
  "run.prepare",
  "run.attach",
  "run.cancel",
  "session.open",
  "session.snapshot",
  "session.close",
  "session.budget.increase",
  "session.destroy",
  "turn.start",
  "turn.steer",
  "turn.interrupt",
  "turn.stop",
  "request.resolve",
  "interaction.receipt",
  "semantic_tool.result",
  "runner.drain",
  "runner.suspend",
  "runner.shutdown",
]);
export type CommandType = z.infer<typeof v1Types>;

const states = z.array(z.string()).optional();

const commandV1 = z.looseObject({
  schema: z.literal("paperclip.prp.command.v1"),
  commandId: name(160),
  controllerSeq: positive,
  type: v1Types,
  issuedAt: timestamp,
  deadlineAt: timestamp.optional(),
  precondition: z
    .looseObject({ runnerState: states, runState: states, sessionState: states, activeTurnId: z.string().nullish() })
    .optional(),
  payload: anyObject,
});

const setGoal = z.looseObject({
  requestId: name(160).optional(),
  objective: name(4000).optional(),
  status: z.enum(["active", "paused"]).optional(),
  tokenBudget: positive.nullish(),
});

const commandV2 = commandV1.extend({
  schema: z.literal("paperclip.prp.command.v2"),
  type: z.enum([...v1Types.options, "session.goal.get", "session.goal.set", "session.goal.clear"]),
});

export const prpCommand = z.discriminatedUnion("schema", [commandV1, commandV2]).superRefine((command, context) => {
  if (command.type === "session.goal.set") checkPayload(setGoal, command.payload, context);
});
export type PrpCommand = z.infer<typeof prpCommand>;
