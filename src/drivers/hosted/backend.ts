// What all hosted agents share: the frozen profile, Bulldog's tools, the limit on calls, interrupts and failures.
import { hash } from "node:crypto";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { unlessAborted } from "../../host/abort.ts";
import { VERSION } from "../../host/install.ts";
import type { NativeSession, OpenSessionInput, TurnOutcome } from "../../protocol/backend.ts";
import { canonicalJson } from "../../protocol/canonical.ts";
import { BulldogError, type Failure, toFailure } from "../../protocol/errors.ts";
import type { HostedProfile } from "../../protocol/issue.ts";
import { Activity } from "../activity.ts";
import { closingWith } from "../closing.ts";
import { providerFailure, toError } from "../failures.ts";
import { type HostedRun, limitReached, type RemoteSession, type Service } from "./service.ts";

/** The longest that a timer can wait. It is the run's own timeout that binds. */
const TOOL_TIMEOUT_MS = 2 ** 31 - 1;

function failureOf(service: Service, error: unknown): Failure {
  return error instanceof BulldogError ? toFailure(error) : providerFailure(service.explain(error as Error));
}

function fail(service: Service, cause: unknown): never {
  throw toError(failureOf(service, cause), cause);
}

export async function takeSnapshot(service: Service): Promise<Omit<HostedProfile, "settings">> {
  const { definition, ...named } = await service.describe().catch((error) => fail(service, error));
  return { ...named, digest: hash("sha256", canonicalJson(definition)) };
}

async function requireUnchanged(service: Service, frozen: HostedProfile): Promise<void> {
  if ((await takeSnapshot(service)).digest === frozen.digest) return;
  throw new BulldogError(
    "profile_changed",
    "The agent has changed at its provider since Bulldog took its snapshot. Give --hosted again, to `bulldog run` or `bulldog agent set`, and start a new issue.",
  );
}

function describeRun(service: Service, { resumeId, sink }: OpenSessionInput, client: Client): Omit<HostedRun, "tools"> {
  const activity = new Activity(sink, "/");
  let calls = 0;
  return {
    resumeId,
    sink,
    activity,
    callsLeft: () => service.maxCalls - calls,
    countCall() {
      if (++calls > service.maxCalls) throw limitReached(`its ${service.maxCalls} calls of the model (--hosted calls)`);
    },
    async callTool(id, name, input) {
      const call = { id, name, transport: "dynamic", operation: "unknown" } as const;
      activity.tool({ ...call, status: "running" });
      const { content, isError = false } = (await client
        .callTool({ name, arguments: input as Record<string, unknown> }, undefined, { timeout: TOOL_TIMEOUT_MS })
        .catch((error) => ({ content: [{ type: "text", text: error.message }], isError: true }))) as CallToolResult;
      // Both providers refuse an empty text.
      const text = content.map((part) => (part.type === "text" ? part.text : `[${part.type}]`)).join("\n") || "(empty)";
      activity.tool({ ...call, status: isError ? "failed" : "completed", output: text });
      return { text, isError };
    },
  };
}

function toNative(service: Service, frozen: HostedProfile, remote: RemoteSession, run: HostedRun): NativeSession {
  const { activity } = run;
  let turn: AbortController | undefined;
  let halting: Promise<void> | undefined;
  const halt = (): Promise<void> => {
    turn?.abort();
    halting ??= service
      .halt(remote.id)
      .then(() => remote.settle?.())
      .catch((error) => {
        halting = undefined;
        activity.note(`The session ${remote.id} may still be running: ${failureOf(service, error).message}`);
      });
    return halting;
  };
  return {
    id: remote.id,
    model: frozen.model,
    version: frozen.version,
    canResume: true,
    async runTurn(text): Promise<TurnOutcome> {
      const isFirst = !turn;
      turn = new AbortController();
      halting = undefined;
      const { signal } = turn;
      try {
        if (!isFirst) await requireUnchanged(service, frozen);
        await unlessAborted(signal, remote.turn(text, signal));
      } catch (error) {
        if (!signal.aborted) return { state: "failed", failure: failureOf(service, error) };
      } finally {
        activity.end();
      }
      if (signal.aborted) await halt();
      return { state: signal.aborted ? "interrupted" : "completed" };
    },
    interrupt: halt,
    // A message that was on its way at an interrupt may have set the agent going again.
    async close() {
      await halting;
      halting = undefined;
      await halt();
    },
  };
}

export interface Hosting extends Pick<HostedRun, "costLeftUsd" | "trace"> {
  /** Is told of a session before anything is sent to it. */
  onSession(id: string): void;
}

export async function openHosted(
  service: Service,
  frozen: HostedProfile,
  { onSession, ...given }: Hosting,
  input: OpenSessionInput,
): Promise<NativeSession> {
  const client = new Client({ name: "bulldog", version: VERSION });
  const requestInit = { headers: { authorization: `Bearer ${input.tools.token}` } };
  const open = async (): Promise<NativeSession> => {
    await client.connect(new StreamableHTTPClientTransport(new URL(input.tools.url), { requestInit }));
    const [{ tools }] = await Promise.all([client.listTools(), requireUnchanged(service, frozen)]);
    input.signal.throwIfAborted();
    const run = { ...describeRun(service, input, client), tools, ...given };
    const remote = await service.open(run).catch((error) => fail(service, error));
    onSession(remote.id);
    return toNative(service, frozen, remote, run);
  };
  return closingWith(
    () => unlessAborted(input.signal, open()),
    () => client.close(),
  );
}
