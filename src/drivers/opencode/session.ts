// A turn ends when its prompt's request is answered, and never because the event stream did. The stream only makes
// a turn live: whatever it misses is fetched when it reconnects, and again when the turn ends.
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { readLines } from "../../host/lines.ts";
import type { NativeSession, OpenSessionInput, TurnOptions, TurnOutcome } from "../../protocol/backend.ts";
import { deferred } from "../../protocol/deferred.ts";
import { BulldogError, type Failure, toFailure } from "../../protocol/errors.ts";
import { Activity } from "../activity.ts";
import { failedTurn, failResume, providerFailure, retryTime, wrongModel } from "../failures.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import type { HarnessProcess } from "../process.ts";
import type { Api } from "./api.ts";
import { type Model, NO_REASONING } from "./config.ts";
import { requestAnswerer } from "./requests.ts";
import { type MessageInfo, messageInfo, providerError, Transcript } from "./transcript.ts";

const RECONNECT_MS = 250;
/** OpenCode would sit out a provider's limit, however long. Past this, the wait is Bulldog's. */
const MAX_RETRY_WAIT_MS = 60_000;
/** OpenCode would compact and try again for ever. */
const MAX_FRUITLESS_COMPACTIONS = 2;
const UNREAD = "Act on the message above.";

const identified = z.object({ id: z.string() });
const message = z.object({ info: messageInfo, parts: z.array(z.unknown()) });
const retry = z.object({ type: z.literal("retry"), message: z.string(), next: z.number() });
const statuses = z.record(z.string(), z.looseObject({ type: z.string() }));
const servers = z.record(z.string(), z.object({ status: z.string(), error: z.string().optional() }));

const on = <Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<{ type: z.ZodLiteral<Type>; properties: z.ZodObject<Shape, z.core.$loose> }> =>
  z.object({ type: z.literal(type), properties: z.looseObject(shape) });

const event = z.discriminatedUnion("type", [
  on("message.part.delta", { partID: z.string(), field: z.literal("text"), delta: z.string() }),
  on("message.part.updated", { part: z.unknown() }),
  on("message.updated", { info: messageInfo }),
  on("session.status", { sessionID: z.string(), status: z.unknown() }),
  on("session.error", { error: providerError }),
  on("permission.asked", {}),
  on("question.asked", {}),
]);

const CAUSES: Record<string, number> = { ProviderAuthError: 401, ContextOverflowError: 413 };

function failureOf({ name, data }: z.infer<typeof providerError>): Failure {
  const resetsAt = retryTime(data.responseHeaders?.["retry-after"]);
  return providerFailure({ message: data.message ?? name, cause: CAUSES[name] ?? data.statusCode, resetsAt });
}

interface Turn {
  prompt: object;
  /** Each resolves with the id of a steering message, or undefined if it was refused. */
  steers: Promise<string | undefined>[];
  /** Set once Bulldog has stopped the turn. */
  stopped?: TurnOutcome;
  error?: Failure;
}

export interface Server {
  harness: HarnessProcess;
  api: Api;
}

export class OpenCodeSession implements NativeSession {
  id = "";
  model: string | null;
  version = "unknown";
  readonly canResume = true;
  readonly #server: Server;
  readonly #api: Api;
  readonly #launch: HarnessLaunch;
  readonly #input: OpenSessionInput;
  readonly #wanted: Model | undefined;
  readonly #activity: Activity;
  readonly #transcript: Transcript;
  readonly #answer: (request: unknown) => void;
  #turn: Turn | undefined;
  #isOver = false;

  constructor(server: Server, launch: HarnessLaunch, input: OpenSessionInput, model: Model | undefined) {
    this.model = launch.agent.model ?? null;
    this.#server = server;
    this.#api = server.api;
    this.#launch = launch;
    this.#input = input;
    this.#wanted = model;
    this.#activity = new Activity(input.sink, launch.place.cwd);
    this.#transcript = new Transcript(this.#activity, input.tools.name);
    this.#answer = requestAnswerer(server.api, launch, input);
    void server.harness.ended.then(() => {
      this.#isOver = true;
    });
  }

  async open(): Promise<this> {
    const { resumeId, tools } = this.#input;
    const listening = deferred();
    void this.#listen(listening.resolve);
    // With a title, OpenCode does not ask the model for one.
    const opened = resumeId
      ? this.#api.call(`/session/${encodeURIComponent(resumeId)}`).catch(failResume)
      : this.#api.call("/session", { title: "Bulldog" });
    const [session, health, mcp] = await Promise.all([
      opened,
      this.#api.call("/global/health"),
      this.#api.call("/mcp"),
      listening.promise,
    ]);
    const bridge = servers.parse(mcp)[tools.name];
    if (bridge?.status !== "connected")
      throw new BulldogError("harness_error", `OpenCode could not reach Bulldog's tools. ${bridge?.error ?? ""}`);
    this.id = identified.parse(session).id;
    this.version = z.object({ version: z.string() }).parse(health).version;
    return this;
  }

  async #listen(onTried: () => void): Promise<void> {
    const handlers = {
      line: (line: string) => {
        if (!line.startsWith("data:")) return;
        this.#launch.place.trace?.("read", line.slice(5));
        this.#read(JSON.parse(line.slice(5)));
      },
      oversized: (bytes: number) => this.#activity.note(`[cut: OpenCode sent an event of ${bytes} bytes]`),
      backpressure: () => this.#input.sink.backpressure(),
    };
    while (!this.#isOver) {
      const stream = await this.#api.open("/event").catch(() => undefined);
      const reading = stream && readLines(stream, handlers).catch(() => {});
      onTried();
      // This also carries a turn along while the stream cannot be opened at all.
      if (this.#turn) await this.#catchUp().catch(() => {});
      await reading;
      this.#transcript.gap();
      await sleep(RECONNECT_MS, undefined, { ref: false });
    }
  }

  #read(given: unknown): void {
    const { data } = event.safeParse(given);
    if (!data || !this.#turn) return;
    switch (data.type) {
      case "message.part.delta":
        this.#transcript.delta(data.properties.partID, data.properties.delta);
        break;
      case "message.part.updated":
        this.#transcript.part(data.properties.part, "stream");
        break;
      case "message.updated":
        this.#readInfo(data.properties.info);
        break;
      case "session.status":
        this.#readStatus(data.properties.status);
        break;
      case "session.error":
        this.#turn.error = failureOf(data.properties.error);
        break;
      default:
        this.#answer(data.properties);
    }
  }

  #readInfo(info: MessageInfo): void {
    const isSubagent = info.sessionID !== this.id;
    this.#transcript.message(info, isSubagent);
    if (this.#transcript.fruitlessCompactions > MAX_FRUITLESS_COMPACTIONS) {
      const failure = { code: "provider_context", message: "The request is too long even after compaction." };
      void this.#stop({ state: "failed", failure });
    }
    if (isSubagent || !info.modelID) return;
    const effective = `${info.providerID}/${info.modelID}`;
    if (!this.#wanted) this.model = effective;
    else if (effective !== `${this.#wanted.providerID}/${this.#wanted.modelID}`)
      void this.#stop(failedTurn(wrongModel(this.model ?? "", effective)));
  }

  #readStatus(status: unknown): void {
    const { data } = retry.safeParse(status);
    if (!data) return;
    const { message, next } = data;
    if (next - Date.now() <= MAX_RETRY_WAIT_MS) this.#activity.note(`Trying again: ${message}`);
    else void this.#stop({ state: "failed", failure: providerFailure({ message, cause: 429, resetsAt: next / 1000 }) });
  }

  async #catchUp(): Promise<void> {
    const list = async (path: string): Promise<unknown[]> => z.array(z.unknown()).parse(await this.#api.call(path));
    const children = z.array(identified).parse(await list(`/session/${this.id}/children`));
    const messages = await Promise.all([this, ...children].map(({ id }) => list(`/session/${id}/message`)));
    for (const { info, parts } of z.array(message).parse(messages.flat())) {
      if (info.time.created >= this.#transcript.since) this.#readInfo(info);
      for (const part of parts) this.#transcript.part(part, "poll");
    }
    if (!this.#turn) return;
    const [running, ...requests] = await Promise.all([this.#statuses(), list("/permission"), list("/question")]);
    for (const status of Object.values(running)) this.#readStatus(status);
    for (const request of requests.flat()) this.#answer(request);
  }

  async #statuses(): Promise<z.infer<typeof statuses>> {
    return statuses.parse(await this.#api.call("/session/status"));
  }

  async #send({ prompt }: Turn, text: string, noReply = false): Promise<MessageInfo> {
    const body = { ...prompt, noReply, parts: [{ type: "text", text }] };
    return message.parse(await this.#api.call(`/session/${this.id}/message`, body)).info;
  }

  /** A steering message joins the running turn. One that came just too late gets a prompt of its own. */
  async #converse(turn: Turn, text: string): Promise<TurnOutcome> {
    const reply = await this.#send(turn, text);
    this.#readInfo(reply);
    if (reply.error?.name === "MessageAbortedError") return { state: "interrupted" };
    if (reply.error) return { state: "failed", failure: failureOf(reply.error) };
    let latest = "";
    while (turn.steers.length > 0) latest = (await turn.steers.shift()) ?? latest;
    // Ids rise with time.
    if (!turn.stopped && latest > (reply.parentID ?? "")) return this.#converse(turn, UNREAD);
    this.#turn = undefined;
    return { state: "completed" };
  }

  async runTurn(text: string, { reasoning }: TurnOptions = {}): Promise<TurnOutcome> {
    if (reasoning && !this.#wanted)
      return failedTurn(new BulldogError("mode_unsupported", "OpenCode needs --model to switch reasoning off."));
    const agent = (this.#launch.workMode ?? "standard") === "standard" ? undefined : "plan";
    const turn: Turn = { prompt: { model: this.#wanted, agent, variant: reasoning && NO_REASONING }, steers: [] };
    this.#turn = turn;
    const outcome = await this.#converse(turn, text).catch(async (error): Promise<TurnOutcome> => {
      // The process's exit, or an event, tells more than a broken connection does.
      const exit = await Promise.race([this.#server.harness.ended, sleep(RECONNECT_MS)]);
      return { state: "failed", failure: exit ? toFailure(exit) : (turn.error ?? toFailure(error, "harness_error")) };
    });
    this.#turn = undefined;
    await this.#catchUp().catch((error) => this.#isOver || this.#activity.note(toFailure(error).message));
    this.#activity.end();
    // An abort can cut short what OpenCode sets up for its first request, and every later prompt would fail on that.
    if (turn.stopped && !this.#transcript.hasParts) await this.#api.call("/instance/dispose", {}).catch(() => {});
    return turn.stopped ?? outcome;
  }

  async steer(text: string): Promise<boolean> {
    const turn = this.#turn;
    if (!turn || turn.stopped) return false;
    const stored = this.#send(turn, text, true).then(
      ({ id }) => id,
      () => undefined,
    );
    turn.steers.push(stored);
    return (await stored) !== undefined;
  }

  async probe(): Promise<boolean> {
    return ((await this.#statuses())[this.id]?.type ?? "idle") !== "idle";
  }

  /** An abort that arrives before the prompt has started does nothing, so it is repeated until the turn is over. */
  async #stop(outcome: TurnOutcome): Promise<void> {
    const turn = this.#turn;
    if (!turn || turn.stopped) return;
    turn.stopped = outcome;
    while (this.#turn === turn && !this.#isOver) {
      await this.#api.call(`/session/${this.id}/abort`, {}).catch(() => {});
      if (this.#turn === turn) await sleep(RECONNECT_MS);
    }
  }

  interrupt(): Promise<void> {
    return this.#stop({ state: "interrupted" });
  }

  close(): Promise<void> {
    this.#isOver = true;
    return this.#server.harness.close();
  }
}
