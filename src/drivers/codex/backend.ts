import * as z from "zod";
import { VERSION } from "../../host/install.ts";
import type {
  NativeSession,
  NativeSessionBackend,
  OpenSessionInput,
  TurnOptions,
  TurnOutcome,
} from "../../protocol/backend.ts";
import { deferred } from "../../protocol/deferred.ts";
import { BulldogError, toFailure } from "../../protocol/errors.ts";
import { Activity } from "../activity.ts";
import { wrongModel } from "../failures.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import { type HarnessProcess, processBackend, startHarness } from "../process.ts";
import { codexConfig } from "./config.ts";
import { Notifications } from "./notifications.ts";
import { REQUESTS } from "./requests.ts";
import { Rpc } from "./rpc.ts";

const openedThread = z.object({
  thread: z.object({ id: z.string(), cliVersion: z.string().optional() }),
  model: z.string(),
  reasoningEffort: z.string().nullish(),
});
const startedTurn = z.object({ turn: z.object({ id: z.string() }) });
const readThread = z.object({ thread: z.object({ status: z.object({ type: z.string() }) }) });

const NO_REASONING = "none";

const asInput = (text: string): object[] => [{ type: "text", text, text_elements: [] }];

function threadSettings(launch: HarnessLaunch, server: string): object {
  const { agent, place, workMode = "standard", permissions = "approve-all" } = launch;
  const asks = permissions !== "approve-all";
  return {
    cwd: place.cwd,
    model: agent.model,
    approvalPolicy: asks ? "untrusted" : "never",
    // Codex's own sandbox cannot start inside Bulldog's.
    sandbox: workMode === "standard" || place.confinement ? "danger-full-access" : "read-only",
    config: {
      "tools.update_plan.enabled": true,
      [`mcp_servers.${server}.default_tools_approval_mode`]: asks ? "prompt" : "approve",
    },
  };
}

class CodexSession implements NativeSession {
  id = "";
  model: string | null = null;
  version = "unknown";
  readonly canResume = true;
  readonly harness: HarnessProcess;
  readonly #launch: HarnessLaunch;
  readonly #rpc: Rpc;
  readonly #activity: Activity;
  readonly #notifications: Notifications;
  #effort: string | null = null;
  #turn = deferred<TurnOutcome>();
  #turnId: Promise<string> | undefined;

  constructor(launch: HarnessLaunch, { sink, tools }: OpenSessionInput) {
    this.#launch = launch;
    this.#activity = new Activity(sink, launch.place.cwd);
    this.#notifications = new Notifications(this.#activity, sink, (outcome) => this.#turn.resolve(outcome));
    const asker = { launch, sink, running: this.#notifications.running, server: tools.name };
    this.#rpc = new Rpc((message) => this.harness.send(message), {
      notification: (method, params) => this.#notifications.read(method, params),
      request: (method, params) => REQUESTS.get(method)?.(asker, params) ?? void this.#activity.unsupported(method),
    });
    const { args, env } = codexConfig(launch, tools);
    const command = [...launch.agent.command, "app-server", ...args];
    const place = { ...launch.place, env: { ...launch.place.env, ...env } };
    this.harness = startHarness(command, place, sink, (message) => this.#rpc.receive(message));
    void this.harness.ended.then((error) => this.#rpc.fail(error));
  }

  async open({ resumeId, tools }: OpenSessionInput): Promise<this> {
    await this.#rpc.request("initialize", {
      clientInfo: { name: "bulldog", version: VERSION },
      capabilities: { experimentalApi: true },
    });
    this.harness.send({ method: "initialized" });
    const settings = threadSettings(this.#launch, tools.name);
    const opened = resumeId
      ? this.#rpc.request("thread/resume", { ...settings, threadId: resumeId, excludeTurns: true }).catch((cause) => {
          throw new BulldogError("resume_failed", toFailure(cause).message, { cause });
        })
      : this.#rpc.request("thread/start", settings);
    const { thread, model, reasoningEffort = null } = openedThread.parse(await opened);
    const wanted = this.#launch.agent.model ?? model;
    if (model !== wanted) throw wrongModel(wanted, model);
    Object.assign(this, { id: thread.id, model, version: thread.cliVersion || this.version });
    this.#notifications.threadId = thread.id;
    // A thread remembers the effort of its last turn, and switching reasoning off holds for one turn only.
    this.#effort = resumeId && reasoningEffort === NO_REASONING ? null : reasoningEffort;
    return this;
  }

  async runTurn(text: string, { reasoning }: TurnOptions = {}): Promise<TurnOutcome> {
    const turn = deferred<TurnOutcome>();
    const fail = (error: unknown): void =>
      turn.resolve({ state: "failed", failure: toFailure(error, "harness_error") });
    const collaborationMode = {
      mode: this.#launch.workMode === "plan" ? "plan" : "default",
      settings: { model: this.model, reasoning_effort: reasoning ? NO_REASONING : this.#effort },
    };
    this.#turn = turn;
    this.#turnId = this.#rpc
      .request("turn/start", { threadId: this.id, input: asInput(text), collaborationMode })
      .then((answer) => startedTurn.parse(answer).turn.id);
    this.#turnId.catch(fail);
    void this.harness.ended.then(fail);
    return turn.promise.finally(() => this.#activity.end());
  }

  async steer(text: string): Promise<boolean> {
    try {
      const expectedTurnId = await this.#turnId;
      await this.#rpc.request("turn/steer", { threadId: this.id, expectedTurnId, input: asInput(text) });
      return true;
    } catch {
      return false;
    }
  }

  async probe(): Promise<boolean> {
    const answer = await this.#rpc.request("thread/read", { threadId: this.id });
    return readThread.parse(answer).thread.status.type === "active";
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
  return processBackend("codex_app_server", (input) => new CodexSession(launch, input));
}
