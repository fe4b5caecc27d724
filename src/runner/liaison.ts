// One run's line to people: their messages and interrupts come in, and the harness's questions go out.
import type { NativeSession, RuntimeAnswer, RuntimeRequest } from "../protocol/backend.ts";
import { type Deferred, deferred } from "../protocol/deferred.ts";
import { BulldogError } from "../protocol/errors.ts";
import { type Answers, type Delivery, type InputCommand, inputCommand } from "../protocol/people.ts";
import type { PrpCommand } from "../protocol/prp/command.ts";
import type { PrpRequest } from "../protocol/prp/request.ts";
import { PERMISSION_QUESTION, setOf, textQuestion } from "../protocol/questions.ts";
import type { EventWriter } from "./event-writer.ts";

/** How long a harness is kept waiting. After that its run ends and frees its slot, and the question stays open. */
const PATIENCE_MS = 15 * 60_000;

const WHAT_NEXT = setOf("The turn was interrupted", [textQuestion("next", "What should the agent do now?")]);

type Message = { messageId?: string; text: string };

interface Open {
  request: RuntimeRequest;
  answer: Deferred<RuntimeAnswer>;
}

function toPrp(requestId: string, request: RuntimeRequest): PrpRequest {
  const common = { requestKind: "runtime", requestId, status: "pending" } as const;
  if (request.type === "permission") {
    const { type, title, choices } = request;
    return { ...common, schema: "paperclip.runtime_request.v1", type, prompt: title, choices };
  }
  const prompt = request.input.title || (request.input.questions[0]?.prompt as string);
  return { ...common, schema: "paperclip.runtime_request.v2", ...request, prompt };
}

function toAnswer({ type }: RuntimeRequest, answers: Answers): RuntimeAnswer {
  if (type === "input") return { type, response: { schema: "paperclip.question_response.v1", answers } };
  return { type, choice: answers[PERMISSION_QUESTION]?.selectedOptionIds?.[0] ?? "" };
}

export class Liaison {
  /** Set while a turn can still act on more text. */
  steerable: NativeSession | undefined;
  /** Hears when the run begins and ceases to wait for a person. */
  onWaiting: ((isWaiting: boolean) => void) | undefined;
  /** Hears of an answer to a question that the agent put through a tool. */
  onAnswer: (() => void) | undefined;
  readonly #events: EventWriter;
  readonly #patienceMs: number;
  readonly #open = new Map<string, Open>();
  readonly #impatient = new AbortController();
  readonly #queued: Message[];
  /** In the current prompt, which the harness has not yet been seen to act on. */
  #prompted: Message[] = [];
  #interrupt = deferred();
  #isInterrupted = false;
  #whatNextId: string | undefined;
  #wait: { since: number; timer: NodeJS.Timeout } | undefined;
  #waitedMs = 0;

  constructor(events: EventWriter, unread: Message[] = [], patienceMs: number = PATIENCE_MS) {
    this.#events = events;
    this.#queued = [...unread];
    this.#patienceMs = patienceMs;
  }

  get isWaiting(): boolean {
    return this.#wait !== undefined;
  }

  get waitedMs(): number {
    return this.#waitedMs + (this.#wait ? performance.now() - this.#wait.since : 0);
  }

  /** Aborts once a question has waited too long. */
  get signal(): AbortSignal {
    return this.#impatient.signal;
  }

  get interrupted(): Promise<void> {
    return this.#interrupt.promise;
  }

  get isInterrupted(): boolean {
    return this.#isInterrupted;
  }

  get hasQueued(): boolean {
    return this.#queued.length > 0;
  }

  /** Resolves once what became of the command is on its way to the server. */
  async obey({ type, payload }: PrpCommand): Promise<void> {
    if (type === "turn.interrupt") {
      if (typeof payload.message === "string") this.#queued.push({ text: `A person wrote:\n${payload.message}` });
      this.#isInterrupted = true;
      this.#interrupt.resolve();
    } else if (type === "turn.steer" || type === "request.resolve") await this.#take(inputCommand.parse(payload));
    else throw new BulldogError("unknown_command", `This runner does not know ${type}.`);
    await this.#events.flush();
  }

  ask(request: RuntimeRequest, requestId: string = crypto.randomUUID()): Promise<RuntimeAnswer> {
    const answer = deferred<RuntimeAnswer>();
    this.#open.set(requestId, { request, answer });
    this.#events.emit({ eventType: "runtime_request.created", payload: { request: toPrp(requestId, request) } });
    if (!this.#wait) {
      const giveUp = (): void => this.#impatient.abort(new BulldogError("unanswered", "Nobody has answered yet."));
      this.#wait = { since: performance.now(), timer: setTimeout(giveUp, this.#patienceMs).unref() };
      this.onWaiting?.(true);
    }
    return answer.promise;
  }

  /** Ends the open requests with their turn. Those that are `kept` can still be answered, for a later run. */
  endTurn(kept: boolean): void {
    this.steerable = undefined;
    for (const requestId of this.#open.keys()) {
      if (!kept) this.#events.emit({ eventType: "runtime_request.cancelled", payload: { requestId } });
      this.#close(requestId, { type: "cancelled" }, kept);
    }
  }

  /** After an interrupt, waits until a person has said what comes next. */
  async resume(): Promise<void> {
    if (!this.hasQueued) {
      this.#whatNextId = crypto.randomUUID();
      await this.ask({ type: "input", input: WHAT_NEXT }, this.#whatNextId);
    }
    this.#isInterrupted = false;
    this.#interrupt = deferred();
  }

  /** Takes what is queued for a prompt. It stays unread until `heard`, in case the turn fails at once. */
  takeQueued(): string[] {
    const taken = this.#queued.splice(0);
    this.#prompted.push(...taken);
    return taken.map(({ text }) => text);
  }

  heard(): void {
    if (this.#prompted.length > 0) this.#delivered(this.#prompted.splice(0), "prompted");
  }

  async #take(input: InputCommand): Promise<void> {
    const { requestId = "", answers = {}, text, isHeld } = input;
    const open = this.#open.get(requestId);
    if (input.answers && !requestId) this.onAnswer?.();
    if (open && requestId !== this.#whatNextId) {
      this.#resolve(requestId, toAnswer(open.request, answers));
      this.#delivered([input], "answered");
    } else if (!isHeld && !this.#isInterrupted && (await this.steerable?.steer?.(text))) {
      this.#events.emit({
        eventType: "item.completed",
        itemId: input.messageId,
        payload: { kind: "user_message", text },
      });
      this.#delivered([input], "steered");
    } else {
      this.#queued.push(input);
      if (this.#whatNextId && this.#open.has(this.#whatNextId)) this.#resolve(this.#whatNextId, { type: "cancelled" });
    }
  }

  #resolve(requestId: string, answer: RuntimeAnswer): void {
    this.#events.emit({ eventType: "runtime_request.resolved", payload: { requestId } });
    this.#close(requestId, answer, false);
  }

  #close(requestId: string, answer: RuntimeAnswer, kept: boolean): void {
    this.#open.get(requestId)?.answer.resolve(answer);
    this.#open.delete(requestId);
    if (this.#open.size > 0 || !this.#wait) return;
    this.#waitedMs = this.waitedMs;
    clearTimeout(this.#wait.timer);
    this.#wait = undefined;
    if (!kept) this.onWaiting?.(false);
  }

  #delivered(messages: Message[], how: Delivery): void {
    const messageIds = messages.flatMap(({ messageId }) => messageId ?? []);
    this.#events.emit({ eventType: "interaction.response.delivered", payload: { messageIds, how } });
  }
}
