import { randomUUID } from "node:crypto";
import * as z from "zod";
import { PI_EXTENSION_PATH } from "../../host/install.ts";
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
import { providerFailure, wrongModel } from "../failures.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import { packageAround } from "../package.ts";
import { isAllowed } from "../permissions.ts";
import { type HarnessProcess, type Message, processBackend, startHarness } from "../process.ts";
import { askQuestions } from "../questions.ts";
import { describeUse, EventReader, toolUse } from "./events.ts";
import type { ExtensionSettings } from "./extension.ts";

const state = z.object({
  model: z.object({ id: z.string(), provider: z.string() }).nullish(),
  thinkingLevel: z.string(),
  isStreaming: z.boolean(),
  isCompacting: z.boolean(),
  messageCount: z.number(),
});

/** A dialog of Bulldog's extension, or of one of the user's. */
const dialog = z.object({
  id: z.string(),
  method: z.enum(["confirm", "select", "input", "editor"]),
  title: z.string(),
  message: z.string().default(""),
  options: z.array(z.string()).optional(),
});

/** Pi would run a message that starts with a slash as one of its commands. */
const asText = (text: string): string => text.replace(/^\//, " /");

function commandFor({ agent }: HarnessLaunch, sessionId: string): string[] {
  if (agent.baseUrl && !agent.model) throw new BulldogError("provider_model", "Pi needs --model with --base-url.");
  return [
    ...[...agent.command, "--mode", "rpc", "--session-id", sessionId, "--extension", PI_EXTENSION_PATH],
    // The checkout is the agent's to write, so extensions in it must not load.
    "--no-approve",
    ...(agent.baseUrl ? ["--provider", "bulldog"] : []),
    ...(agent.model ? ["--model", agent.model] : []),
  ];
}

class PiSession implements NativeSession {
  readonly id: string;
  model: string | null = null;
  readonly version: string;
  readonly canResume = true;
  readonly harness: HarnessProcess;
  readonly #launch: HarnessLaunch;
  readonly #input: OpenSessionInput;
  readonly #activity: Activity;
  readonly #events: EventReader;
  readonly #waiting = new Map<unknown, (response: Message) => void>();
  #endTurn: ((outcome: TurnOutcome) => void) | undefined;
  #prompted: Promise<unknown> = Promise.resolve();
  #thinkingLevel = "off";

  constructor(launch: HarnessLaunch, input: OpenSessionInput) {
    const { agent, place, permissions = "approve-all", workMode = "standard" } = launch;
    this.id = input.resumeId ?? randomUUID();
    this.version = packageAround(agent.command[0] ?? "")?.version ?? "unknown";
    this.#launch = launch;
    this.#input = input;
    this.#activity = new Activity(input.sink, place.cwd);
    this.#events = new EventReader(this.#activity, input.sink);
    const { name, url, token } = input.tools;
    const settings: ExtensionSettings = {
      tools: { name, url, token },
      endpoint: agent.baseUrl ? { baseUrl: agent.baseUrl, model: agent.model ?? "" } : undefined,
      asks: permissions !== "approve-all" || workMode !== "standard",
    };
    const env = { ...place.env, BULLDOG_PI: JSON.stringify(settings) };
    this.harness = startHarness(commandFor(launch, this.id), { ...place, env }, input.sink, (message) =>
      this.#receive(message),
    );
  }

  #receive(message: Message): void {
    const asked = message.type === "extension_ui_request" && dialog.safeParse(message).data;
    if (message.type === "response") this.#waiting.get(message.id)?.(message);
    else if (asked) {
      void this.#answer(asked)
        .catch(() => ({ cancelled: true }))
        .then((answer) => this.harness.send({ type: "extension_ui_response", id: asked.id, ...answer }));
    } else {
      const outcome = this.#events.read(message);
      if (outcome) this.#endTurn?.(outcome);
    }
  }

  async #answer({ method, title, message, options }: z.infer<typeof dialog>): Promise<object> {
    const { sink, tools } = this.#input;
    if (method === "confirm" && title === "bulldog") {
      const use = toolUse.parse(JSON.parse(message));
      const { operation, name, path } = describeUse(use);
      const kind = operation === "edit" ? "edit" : ["read", "search", "list"].includes(operation) ? "read" : "other";
      const tool = use.toolName.startsWith(`mcp__${tools.name}__`) ? name : undefined;
      return { confirmed: await isAllowed(this.#launch, sink, { kind, tool, title: `${name} ${path ?? ""}`.trim() }) };
    }
    const choices = method === "confirm" ? ["Yes", "No"] : options;
    const question = { prompt: `${title}\n${message}`.trim(), options: choices?.map((value) => ({ value })) };
    const value = (await askQuestions(sink, [question]))?.[0]?.[0];
    if (value === undefined) return { cancelled: true };
    return method === "confirm" ? { confirmed: value === "Yes" } : { value };
  }

  async #command(type: string, fields: object = {}): Promise<unknown> {
    const id = randomUUID();
    const { promise, resolve, reject } = deferred<Message>();
    this.#waiting.set(id, resolve);
    void this.harness.ended.then(reject);
    this.harness.send({ id, type, ...fields });
    const { success, data, error } = await promise.finally(() => this.#waiting.delete(id));
    if (success) return data;
    const { code, message } = providerFailure({ message: String(error) });
    throw new BulldogError(code, message);
  }

  async open(): Promise<this> {
    const { model, thinkingLevel, messageCount } = state.parse(await this.#command("get_state"));
    // Given an id that it does not know, Pi starts a new conversation under it.
    if (this.#input.resumeId && messageCount === 0)
      throw new BulldogError("resume_failed", "Pi no longer has the conversation.");
    if (!model || model.provider === "unknown")
      throw new BulldogError("provider_login", "Pi is not logged in. Run `bulldog setup pi --login`.");
    const names = [model.id, `${model.provider}/${model.id}`];
    const wanted = this.#launch.agent.model;
    // Pi settles for a model whose name is merely close.
    if (wanted && !names.some((name) => wanted === name || wanted === `${name}:${thinkingLevel}`))
      throw wrongModel(wanted, `${model.provider}/${model.id}`);
    this.model = wanted ?? `${model.provider}/${model.id}`;
    this.#thinkingLevel = thinkingLevel;
    return this;
  }

  async runTurn(text: string, { reasoning }: TurnOptions = {}): Promise<TurnOutcome> {
    const turn = deferred<TurnOutcome>();
    const end = (outcome: TurnOutcome): void => {
      if (this.#endTurn === end) this.#endTurn = undefined;
      turn.resolve(outcome);
    };
    const fail = (error: unknown): void => end({ state: "failed", failure: toFailure(error, "harness_error") });
    const think = (level: string): unknown => reasoning && this.#command("set_thinking_level", { level }).catch(fail);
    this.#endTurn = end;
    void this.harness.ended.then(fail);
    this.#prompted = Promise.resolve(think("off"))
      .then(() => this.#command("prompt", { message: asText(text) }))
      .catch(fail);
    const outcome = await turn.promise;
    this.#activity.end();
    await think(this.#thinkingLevel);
    return outcome;
  }

  async steer(text: string): Promise<boolean> {
    try {
      await this.#prompted;
      if (!this.#endTurn) return false;
      await this.#command("steer", { message: asText(text) });
      if (this.#endTurn !== undefined) return true;
      // The turn ended meanwhile. What is still queued was not read, and must not open the next one.
      const { steering } = z.object({ steering: z.array(z.unknown()) }).parse(await this.#command("clear_queue"));
      return steering.length === 0;
    } catch {
      return false;
    }
  }

  async probe(): Promise<boolean> {
    const { isStreaming, isCompacting } = state.parse(await this.#command("get_state"));
    return isStreaming || isCompacting;
  }

  async interrupt(): Promise<void> {
    await this.#prompted;
    // After an abort, Pi would go on with whatever is queued.
    await Promise.all([this.#command("clear_queue"), this.#command("abort")]);
  }

  close(): Promise<void> {
    return this.harness.close();
  }
}

/** Drives `pi --mode rpc`. */
export function createPiBackend(launch: HarnessLaunch): NativeSessionBackend {
  return processBackend("pi_rpc", (input) => new PiSession(launch, input));
}
