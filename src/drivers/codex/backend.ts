import * as z from "zod";
import { VERSION } from "../../host/install.ts";
import type { NativeSessionBackend, OpenSessionInput, TurnOptions, TurnOutcome } from "../../protocol/backend.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { failResume, wrongModel } from "../failures.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import type { Message } from "../process.ts";
import { StdioSession } from "../stdio-session.ts";
import { codexConfig } from "./config.ts";
import { Notifications } from "./notifications.ts";
import { REQUESTS } from "./requests.ts";

const openedThread = z.object({
  thread: z.object({ id: z.string(), cliVersion: z.string().optional() }),
  model: z.string(),
  reasoningEffort: z.string().nullish(),
});
const startedTurn = z.object({ turn: z.object({ id: z.string() }) });
const readThread = z.object({ thread: z.object({ status: z.object({ type: z.string() }) }) });

const NO_REASONING = "none";
const UNSUPPORTED = { code: -32601, message: "native_runtime_request_unsupported" };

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

/** The app-server speaks JSON-RPC, but for the `jsonrpc` field. */
class CodexSession extends StdioSession {
  readonly #notifications = new Notifications(this.activity, this.input.sink, (outcome) => this.endTurn(outcome));
  #effort: string | null = null;
  #turnId: Promise<string> | undefined;

  constructor(launch: HarnessLaunch, input: OpenSessionInput) {
    super(launch, input, codexConfig(launch, input.tools));
  }

  protected receive({ id, method, params }: Message): void {
    if (typeof method !== "string") return;
    if (id === undefined) this.#notifications.read(method, params);
    else
      void this.#answer(method, params).then(
        (result) => this.harness.send({ id, result }),
        () => this.harness.send({ id, error: UNSUPPORTED }),
      );
  }

  async #answer(method: string, params: unknown): Promise<object> {
    const { sink, tools } = this.input;
    const answer = REQUESTS.get(method);
    if (answer)
      return answer({ launch: this.launch, sink, running: this.#notifications.running, server: tools.name }, params);
    this.activity.unsupported(method);
    throw new Error(UNSUPPORTED.message);
  }

  async #call(method: string, params: object): Promise<unknown> {
    const { result, error } = await this.request({ method, params });
    if (error) throw new BulldogError("harness_error", `Codex answered: ${(error as Message).message}`);
    return result;
  }

  protected async greet(): Promise<void> {
    const { resumeId, tools } = this.input;
    await this.#call("initialize", {
      clientInfo: { name: "bulldog", version: VERSION },
      capabilities: { experimentalApi: true },
    });
    this.harness.send({ method: "initialized" });
    const settings = threadSettings(this.launch, tools.name);
    const opened = resumeId
      ? this.#call("thread/resume", { ...settings, threadId: resumeId, excludeTurns: true }).catch(failResume)
      : this.#call("thread/start", settings);
    const { thread, model, reasoningEffort = null } = openedThread.parse(await opened);
    const wanted = this.launch.agent.model ?? model;
    if (model !== wanted) throw wrongModel(wanted, model);
    Object.assign(this, { id: thread.id, model, version: thread.cliVersion || this.version });
    this.#notifications.threadId = thread.id;
    // A thread remembers the effort of its last turn, and switching reasoning off holds for one turn only.
    this.#effort = resumeId && reasoningEffort === NO_REASONING ? null : reasoningEffort;
  }

  runTurn(text: string, { reasoning }: TurnOptions = {}): Promise<TurnOutcome> {
    const collaborationMode = {
      mode: this.launch.workMode === "plan" ? "plan" : "default",
      settings: { model: this.model, reasoning_effort: reasoning ? NO_REASONING : this.#effort },
    };
    const starting = this.#call("turn/start", { threadId: this.id, input: asInput(text), collaborationMode });
    this.#turnId = starting.then((answer) => startedTurn.parse(answer).turn.id);
    return this.follow(this.#turnId);
  }

  async steer(text: string): Promise<boolean> {
    try {
      const expectedTurnId = await this.#turnId;
      await this.#call("turn/steer", { threadId: this.id, expectedTurnId, input: asInput(text) });
      return true;
    } catch {
      return false;
    }
  }

  async probe(): Promise<boolean> {
    const answer = await this.#call("thread/read", { threadId: this.id });
    return readThread.parse(answer).thread.status.type === "active";
  }

  async interrupt(): Promise<void> {
    await this.#call("turn/interrupt", { threadId: this.id, turnId: await this.#turnId });
    // An interrupt leaves a running command alive.
    await this.#call("thread/backgroundTerminals/clean", { threadId: this.id });
  }
}

/** Drives `codex app-server`. */
export function createCodexBackend(launch: HarnessLaunch): NativeSessionBackend {
  return { kind: "codex_app_server", openSession: async (input) => new CodexSession(launch, input).open() };
}
