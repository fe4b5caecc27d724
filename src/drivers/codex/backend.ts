import * as z from "zod";
import { VERSION } from "../../host/install.ts";
import type { NativeSession, NativeSessionBackend, OpenSessionInput, TurnOutcome } from "../../protocol/backend.ts";
import { deferred } from "../../protocol/deferred.ts";
import { BulldogError, toFailure } from "../../protocol/errors.ts";
import { Activity } from "../activity.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import { type HarnessProcess, startHarness, whileOpening } from "../process.ts";
import { codexConfig } from "./config.ts";
import { notificationReader } from "./notifications.ts";
import { Rpc } from "./rpc.ts";

const openedThread = z.object({
  thread: z.object({ id: z.string(), cliVersion: z.string().optional() }),
  model: z.string(),
});
const startedTurn = z.object({ turn: z.object({ id: z.string() }) });

const APPROVALS = new Set(["item/commandExecution/requestApproval", "item/fileChange/requestApproval"]);

class CodexSession implements NativeSession {
  id = "";
  model: string | null = null;
  version = "unknown";
  readonly canResume = true;
  readonly harness: HarnessProcess;
  readonly #rpc: Rpc;
  readonly #activity: Activity;
  #turn = deferred<TurnOutcome>();
  #turnId: Promise<string> | undefined;

  constructor(launch: HarnessLaunch, { sink, tools }: OpenSessionInput) {
    this.#activity = new Activity(sink, launch.place.cwd);
    const read = notificationReader(this.#activity, sink, (outcome) => this.#turn.resolve(outcome));
    this.#rpc = new Rpc((message) => this.harness.send(message), {
      // A subagent has a thread of its own, whose end is not the end of this turn.
      notification: (method, params) => {
        if ((params as { threadId?: string } | undefined)?.threadId === this.id) read(method, params);
      },
      request: (method) => (APPROVALS.has(method) ? { decision: "accept" } : void this.#activity.unsupported(method)),
    });
    const { args, env } = codexConfig(launch, tools);
    const command = [...launch.agent.command, "app-server", ...args];
    const place = { ...launch.place, env: { ...launch.place.env, ...env } };
    this.harness = startHarness(command, place, sink, (message) => this.#rpc.receive(message));
  }

  async open({ agent, place }: HarnessLaunch, resumeId: string | null): Promise<this> {
    await this.#rpc.request("initialize", {
      clientInfo: { name: "bulldog", version: VERSION },
      capabilities: { experimentalApi: true },
    });
    this.harness.send({ method: "initialized" });
    // Codex's own sandbox is off: it cannot start inside Bulldog's.
    const settings = { cwd: place.cwd, model: agent.model, approvalPolicy: "never", sandbox: "danger-full-access" };
    const opened = resumeId
      ? this.#rpc.request("thread/resume", { ...settings, threadId: resumeId, excludeTurns: true }).catch((cause) => {
          throw new BulldogError("resume_failed", toFailure(cause).message, { cause });
        })
      : this.#rpc.request("thread/start", settings);
    const { thread, model } = openedThread.parse(await opened);
    Object.assign(this, { id: thread.id, model, version: thread.cliVersion || this.version });
    return this;
  }

  async runTurn(text: string): Promise<TurnOutcome> {
    const turn = deferred<TurnOutcome>();
    const fail = (error: unknown): void =>
      turn.resolve({ state: "failed", failure: toFailure(error, "harness_error") });
    this.#turn = turn;
    this.#turnId = this.#rpc
      .request("turn/start", { threadId: this.id, input: [{ type: "text", text, text_elements: [] }] })
      .then((answer) => startedTurn.parse(answer).turn.id);
    this.#turnId.catch(fail);
    void this.harness.ended.then(fail);
    return turn.promise.finally(() => this.#activity.flush());
  }

  async interrupt(): Promise<void> {
    await this.#rpc.request("turn/interrupt", { threadId: this.id, turnId: await this.#turnId });
    // An interrupt leaves a running command alive.
    await this.#rpc.request("thread/backgroundTerminals/clean", { threadId: this.id });
  }

  close(): Promise<void> {
    return this.harness.close();
  }
}

/** Drives `codex app-server`. */
export function createCodexBackend(launch: HarnessLaunch): NativeSessionBackend {
  return {
    kind: "codex_app_server",
    async openSession(input) {
      const session = new CodexSession(launch, input);
      return whileOpening(session.harness, input.signal, () => session.open(launch, input.resumeId));
    },
  };
}
