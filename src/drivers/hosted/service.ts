// What a hosted provider has to offer. `backend.ts` makes a `NativeSessionBackend` of it.
import type { Tool } from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import type { Place } from "../../host/launch.ts";
import type { SessionSink } from "../../protocol/backend.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { describeInvalid } from "../../protocol/invalid.ts";
import type { HostedProfile, Variables } from "../../protocol/issue.ts";
import { amount } from "../../protocol/units.ts";
import type { Activity } from "../activity.ts";
import type { ProviderError } from "../failures.ts";

interface ToolAnswer {
  text: string;
  isError: boolean;
}

/** One run, as a provider's session sees it. */
export interface HostedRun extends Pick<Place, "trace"> {
  resumeId: string | null;
  tools: Tool[];
  sink: SessionSink;
  activity: Activity;
  costLeftUsd?: number;
  /** Runs one of Bulldog's tools. It is for the provider to call this once for each `id`. */
  callTool(id: string, name: string, input: unknown): Promise<ToolAnswer>;
  /** Counts a call of the model, and throws if that is one too many. */
  countCall(): void;
  callsLeft(): number;
}

export interface RemoteSession {
  id: string;
  /** Resolves when the agent ends its turn. Once `signal` aborts it sends nothing more and runs no tool. */
  turn(text: string, signal: AbortSignal): Promise<void>;
  /** Reports what was used while nobody was listening. */
  settle?(): Promise<void>;
}

/** A session that the provider no longer has counts as halted and released. */
export interface Service {
  /** How many times one run may call the model. */
  maxCalls: number;
  /** The agent as the provider has it now. `definition` is whatever must not change under an issue. */
  describe(): Promise<{ version: string; model: string; definition: unknown }>;
  /** Follows `describe`. */
  open(run: HostedRun): Promise<RemoteSession>;
  /** Ends all work, and so all billing. The conversation can still be resumed. */
  halt(sessionId: string): Promise<void>;
  /** Ends a halted session for good. */
  release(sessionId: string): Promise<void>;
  /** Reads an error of the SDK. */
  explain(error: Error): ProviderError;
}

export interface Access {
  hosted: Pick<HostedProfile, "settings"> & Partial<HostedProfile>;
  baseUrl?: string;
  login: Variables;
}

export type Provider = (access: Access) => Service;

/** A provider's own settings, and those that all have. */
export function readSettings<Shape extends z.ZodRawShape>(
  shape: Shape,
  { hosted }: Access,
): z.infer<z.ZodObject<Shape>> & { calls: number } {
  const schema = z.strictObject({ ...shape, calls: amount.prefault("200") });
  const { data, error } = schema.safeParse(hosted.settings);
  if (!error) return data as z.infer<z.ZodObject<Shape>> & { calls: number };
  const known = Object.keys(schema.shape).join(", ");
  throw new BulldogError("bad_usage", `--hosted ${describeInvalid(error)}. Give each as KEY=VALUE: ${known}.`);
}

export const limitReached = (what: string): BulldogError =>
  new BulldogError("hosted_limit", `The run reached ${what}. A retry grants as much again.`);

export const cannotResume = (why: string): BulldogError =>
  new BulldogError("resume_failed", `The provider's session ${why}.`);

/** The provider's own tools run in its workspace, so Bulldog only shows them. */
export const OWN_TOOL = { transport: "builtin", operation: "unknown" } as const;
