import * as z from "zod";
import { PI_EXTENSION_PATH, packageAround } from "../../host/install.ts";
import type {
  NativeSessionBackend,
  OpenSessionInput,
  ToolEndpoint,
  TurnOptions,
  TurnOutcome,
} from "../../protocol/backend.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { Variables } from "../../protocol/issue.ts";
import { providerFailure, toError, wrongModel } from "../failures.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import { isAllowed, mustAsk } from "../permissions.ts";
import type { Message } from "../process.ts";
import { askQuestions } from "../questions.ts";
import { StdioSession } from "../stdio-session.ts";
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

function piConfig(launch: HarnessLaunch, tools: ToolEndpoint, sessionId: string): { args: string[]; env: Variables } {
  const { baseUrl, model } = launch.agent;
  if (baseUrl && !model) throw new BulldogError("provider_model", "Pi needs --model with --base-url.");
  const settings: ExtensionSettings = {
    tools: { name: tools.name, url: tools.url, token: tools.token },
    endpoint: baseUrl && model ? { baseUrl, model } : undefined,
    asks: mustAsk(launch),
  };
  const args = [
    ...["--mode", "rpc", "--session-id", sessionId, "--extension", PI_EXTENSION_PATH],
    // The checkout is the agent's to write, so extensions in it must not load.
    "--no-approve",
    ...(baseUrl ? ["--provider", "bulldog"] : []),
    ...(model ? ["--model", model] : []),
  ];
  return { args, env: { BULLDOG_PI: JSON.stringify(settings) } };
}

class PiSession extends StdioSession {
  readonly #events = new EventReader(this.activity);
  #prompted: Promise<unknown> = Promise.resolve();
  #thinkingLevel = "off";

  constructor(launch: HarnessLaunch, input: OpenSessionInput) {
    const id = input.resumeId ?? crypto.randomUUID();
    super(launch, input, piConfig(launch, input.tools, id));
    this.id = id;
  }

  protected receive(message: Message): void {
    const asked = message.type === "extension_ui_request" && dialog.safeParse(message).data;
    if (asked) {
      void this.#answer(asked)
        .catch(() => ({ cancelled: true }))
        .then((answer) => this.harness.send({ type: "extension_ui_response", id: asked.id, ...answer }));
    } else {
      const outcome = this.#events.read(message);
      if (outcome) this.endTurn(outcome);
    }
  }

  async #answer({ method, title, message, options }: z.infer<typeof dialog>): Promise<object> {
    const { sink, tools } = this.input;
    if (method === "confirm" && title === "bulldog") {
      const use = toolUse.parse(JSON.parse(message));
      const { operation, name, path } = describeUse(use);
      const kind = operation === "edit" ? "edit" : ["read", "search", "list"].includes(operation) ? "read" : "other";
      const tool = use.toolName.startsWith(`mcp__${tools.name}__`) ? name : undefined;
      return { confirmed: await isAllowed(this.launch, sink, { kind, tool, title: `${name} ${path ?? ""}`.trim() }) };
    }
    const choices = method === "confirm" ? ["Yes", "No"] : options;
    const question = { prompt: `${title}\n${message}`.trim(), options: choices?.map((value) => ({ value })) };
    const value = (await askQuestions(sink, [question]))?.[0]?.[0];
    if (value === undefined) return { cancelled: true };
    return method === "confirm" ? { confirmed: value === "Yes" } : { value };
  }

  async #command(type: string, fields: object = {}): Promise<unknown> {
    const { success, data, error } = await this.request({ type, ...fields });
    if (success) return data;
    throw toError(providerFailure({ message: String(error) }));
  }

  protected async greet(): Promise<void> {
    const { model, thinkingLevel, messageCount } = state.parse(await this.#command("get_state"));
    // Given an id that it does not know, Pi starts a new conversation under it.
    if (this.input.resumeId && messageCount === 0)
      throw new BulldogError("resume_failed", "Pi no longer has the conversation.");
    if (!model || model.provider === "unknown")
      throw new BulldogError("provider_login", "Pi is not logged in. Run `bulldog setup pi --login`.");
    const names = [model.id, `${model.provider}/${model.id}`];
    const wanted = this.launch.agent.model;
    // Pi settles for a model whose name is merely close.
    if (wanted && !names.some((name) => wanted === name || wanted === `${name}:${thinkingLevel}`))
      throw wrongModel(wanted, `${model.provider}/${model.id}`);
    this.model = wanted ?? `${model.provider}/${model.id}`;
    this.#thinkingLevel = thinkingLevel;
    this.version = packageAround(this.launch.agent.command[0] ?? "")?.version ?? this.version;
  }

  async runTurn(text: string, { reasoning }: TurnOptions = {}): Promise<TurnOutcome> {
    const think = async (level: string): Promise<unknown> =>
      reasoning && this.#command("set_thinking_level", { level });
    this.#prompted = think("off").then(() => this.#command("prompt", { message: asText(text) }));
    const outcome = await this.follow(this.#prompted);
    await think(this.#thinkingLevel).catch(() => {});
    return outcome;
  }

  async steer(text: string): Promise<boolean> {
    try {
      await this.#prompted;
      if (!this.turn) return false;
      await this.#command("steer", { message: asText(text) });
      if (this.turn) return true;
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
}

/** Drives `pi --mode rpc`. */
export function createPiBackend(launch: HarnessLaunch): NativeSessionBackend {
  return { kind: "pi_rpc", openSession: async (input) => new PiSession(launch, input).open() };
}
