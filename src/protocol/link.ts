// The messages on the WebSocket between a runner and the server.
import * as z from "zod";
import { label } from "./place.ts";
import { failure } from "./port.ts";
import { prpCommand } from "./prp/command.ts";
import { name, positive } from "./prp/fields.ts";

export const LINK_PATH = "/api/runner/link";
export const MAX_FRAME_BYTES = 64 * 1024 * 1024;

/**
 * The upgrade request's bearer token is the lease, a secret that the runner's process makes up and keeps in memory.
 * Until the server has granted it, these headers come too, the first with a ticket or a runner token.
 * A lost welcome therefore loses nothing.
 */
export const TICKET_HEADER = "x-bulldog-ticket";
export const RUNNER_HEADER = "x-bulldog-runner";

/** Sent first. Messages may gain fields, because a runner outlives an upgrade of its server. */
const hello = z.object({
  type: z.literal("hello"),
  version: name(80),
  /** The runs that this runner has taken on and not yet seen settled. */
  runIds: z.array(name(160)),
  name: name(160).optional(),
  labels: z.array(label).max(100).optional(),
  capacity: positive.max(10_000).optional(),
  facts: z.record(z.string(), z.unknown()).optional(),
  isDraining: z.boolean().optional(),
});
export type Hello = z.infer<typeof hello>;

/** The runner wants no more runs. */
const drain = z.object({ type: z.literal("drain") });

/** One journaled call. `n` rises over the runner's whole life, and the server handles calls in that order. */
const call = z.strictObject({
  type: z.literal("call"),
  n: positive,
  runId: name(160),
  method: z.enum([
    "openRun",
    "appendEvents",
    "replayEvents",
    "callTool",
    "completeRun",
    "commandResult",
    "loadHandoff",
    "putChunk",
  ]),
  params: z.unknown(),
});
export type LinkCall = z.infer<typeof call>;

/** A question that is not journaled, because its answer is secret or large. It ends with its socket. */
const ask = z.strictObject({
  type: z.literal("ask"),
  n: positive,
  runId: name(160).optional(),
  method: z.enum(["variables", "openParcel", "nextChunk", "ended"]),
  params: z.unknown().optional(),
});
export type LinkAsk = z.infer<typeof ask>;

export const runnerMessage = z.discriminatedUnion("type", [hello, drain, call, ask]);
export type RunnerMessage = z.infer<typeof runnerMessage>;

export const commandResult = z.strictObject({
  commandId: name(160),
  /** `indeterminate`: the runner died between taking the command and learning its outcome. It is not repeated. */
  status: z.enum(["completed", "rejected", "indeterminate"]),
  detail: z.string().optional(),
});
export type CommandResult = z.infer<typeof commandResult>;

const answer = z.object({ n: positive, value: z.unknown().optional(), failure: failure.optional() });
export type LinkAnswer = z.infer<typeof answer>;

export const serverMessage = z.discriminatedUnion("type", [
  z.object({ type: z.literal("welcome"), version: name(80).optional() }),
  /** The runner will get no more runs, and has completed all that it got. */
  z.object({ type: z.literal("drained") }),
  /** Every call up to `through` is committed or refused for good, and may leave the outbox. */
  z.object({ type: z.literal("ack"), through: positive, answers: z.array(answer) }),
  answer.extend({ type: z.literal("reply") }),
  z.object({ type: z.literal("command"), runId: name(160), command: prpCommand }),
]);
export type ServerMessage = z.infer<typeof serverMessage>;
