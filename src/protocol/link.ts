// The messages on the WebSocket between a runner and the server.
import * as z from "zod";
import { failure } from "./port.ts";
import { prpCommand } from "./prp/command.ts";
import { name, positive } from "./prp/fields.ts";

export const LINK_PATH = "/api/runner/link";
export const MAX_FRAME_BYTES = 64 * 1024 * 1024;

/** Sent first. The upgrade request carries a one-time ticket, or the lease that one was exchanged for. */
const hello = z.strictObject({
  type: z.literal("hello"),
  runnerId: name(160),
  /** The runs that this runner has taken on and not yet seen settled. */
  runIds: z.array(name(160)),
});

/** One journaled call. `n` rises over the runner's whole life, and the server handles calls in that order. */
const call = z.strictObject({
  type: z.literal("call"),
  n: positive,
  runId: name(160),
  method: z.enum(["openRun", "appendEvents", "replayEvents", "completeRun", "commandResult"]),
  params: z.unknown(),
});
export type LinkCall = z.infer<typeof call>;

export const runnerMessage = z.discriminatedUnion("type", [hello, call]);
export type RunnerMessage = z.infer<typeof runnerMessage>;

export const commandResult = z.strictObject({
  commandId: name(160),
  status: z.enum(["completed", "rejected"]),
  detail: z.string().optional(),
});
export type CommandResult = z.infer<typeof commandResult>;

const answer = z.strictObject({ n: positive, value: z.unknown().optional(), failure: failure.optional() });
export type LinkAnswer = z.infer<typeof answer>;

export const serverMessage = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("welcome"), lease: z.string() }),
  /** Every call up to `through` is committed or refused for good, and may leave the outbox. */
  z.strictObject({ type: z.literal("ack"), through: positive, answers: z.array(answer) }),
  z.strictObject({ type: z.literal("command"), runId: name(160), command: prpCommand }),
]);
export type ServerMessage = z.infer<typeof serverMessage>;
