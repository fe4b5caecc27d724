import { randomBytes } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Redactor } from "../host/redact.ts";
import { type Deferred, deferred } from "../protocol/deferred.ts";
import { type EventDraft, type EventSource, stampEvent } from "../protocol/draft.ts";
import type { ControlPlanePort } from "../protocol/port.ts";
import type { RunIdentity } from "../protocol/run-input.ts";

const MAX_BATCH_EVENTS = 400;
const MAX_BATCH_CHARACTERS = 1_000_000;
const MAX_DELTA_CHARACTERS = 65_536;

const sizeOf = ({ payload }: EventDraft): number => String(payload.text ?? payload.output ?? "").length;

/**
 * Redacts, numbers and sends one run's events. A batch is whatever queued up while the last one was being
 * committed, so nothing waits on a timer; text deltas that meet in the queue are joined.
 */
export class EventWriter {
  readonly source: EventSource;
  readonly redactor: Redactor;
  /** Rejects if the port refuses an event. Nothing is sent after that. */
  readonly refused: Promise<never>;
  /** Stamped on every event while a turn is open. */
  turnId: string | undefined;
  readonly #refusal = deferred<never>();
  readonly #port: ControlPlanePort;
  readonly #queue: EventDraft[] = [];
  #queuedCharacters = 0;
  /** The end of the streamed text, kept back while it could be the start of a secret. */
  #held: EventDraft | undefined;
  #room: Deferred<void> | undefined;
  #sending: Promise<void> | undefined;
  #sourceSeq = 0;
  #isRefused = false;

  constructor(port: ControlPlanePort, { runId, sessionId }: RunIdentity, redactor: Redactor) {
    this.#port = port;
    this.redactor = redactor;
    this.refused = this.#refusal.promise;
    this.source = { runId, sessionId, sourceKind: "runner", sourceInstanceId: `r-${randomBytes(6).toString("hex")}` };
  }

  emit({ eventType, itemId, payload }: EventDraft): void {
    if (this.#isRefused) return;
    const isDelta = eventType === "item.delta";
    if (this.#held && !(isDelta && this.#held.itemId === itemId)) this.#release();
    const draft = { eventType, itemId, turnId: this.turnId, payload };
    if (isDelta) {
      const [ready, held] = this.redactor.holdBack(`${this.#held?.payload.text ?? ""}${payload.text}`);
      this.#held = held ? { ...draft, payload: { text: held } } : undefined;
      this.#pushText(draft, ready);
    } else this.#push({ ...draft, payload: this.redactor.value(payload) });
    this.#sending ??= this.#send();
  }

  phase(phase: string): void {
    this.emit({ eventType: "runtime.phase.changed", payload: { phase } });
  }

  backpressure(): Promise<void> | undefined {
    if (!this.#isFull) return undefined;
    this.#room ??= deferred();
    return this.#room.promise;
  }

  /** Resolves once the port has taken every event so far. */
  async flush(): Promise<void> {
    while (this.#sending) await this.#sending;
    if (this.#isRefused) await this.refused;
  }

  get #isFull(): boolean {
    return (
      !this.#isRefused && (this.#queue.length >= MAX_BATCH_EVENTS || this.#queuedCharacters >= MAX_BATCH_CHARACTERS)
    );
  }

  #release(): void {
    if (this.#held) this.#pushText(this.#held, String(this.#held.payload.text));
    this.#held = undefined;
  }

  #pushText(draft: EventDraft, raw: string): void {
    const text = this.redactor.text(raw);
    const last = this.#queue.at(-1);
    if (
      last?.eventType === "item.delta" &&
      last.itemId === draft.itemId &&
      sizeOf(last) + text.length <= MAX_DELTA_CHARACTERS
    ) {
      last.payload.text += text;
      this.#queuedCharacters += text.length;
      return;
    }
    for (let at = 0; at < text.length; ) {
      const splitsPair = (text.codePointAt(at + MAX_DELTA_CHARACTERS - 1) ?? 0) > 0xffff;
      const piece = text.slice(at, at + MAX_DELTA_CHARACTERS - (splitsPair ? 1 : 0));
      this.#push({ ...draft, payload: { text: piece } });
      at += piece.length;
    }
  }

  #push(draft: EventDraft): void {
    this.#queue.push(draft);
    this.#queuedCharacters += sizeOf(draft);
  }

  #takeBatch(): EventDraft[] {
    let length = 0;
    let characters = 0;
    for (const draft of this.#queue) {
      if (length === MAX_BATCH_EVENTS || characters >= MAX_BATCH_CHARACTERS) break;
      length += 1;
      characters += sizeOf(draft);
    }
    this.#queuedCharacters -= characters;
    return this.#queue.splice(0, length);
  }

  async #send(): Promise<void> {
    for (await nextTurn(); this.#queue.length > 0 && !this.#isRefused; await nextTurn()) {
      const now = new Date().toISOString();
      const events = this.#takeBatch().map((draft) => stampEvent(this.source, ++this.#sourceSeq, draft, now));
      await (this.#port.enqueueEvents?.(events) ?? this.#port.appendEvents(events)).catch((error) => {
        this.#isRefused = true;
        this.#refusal.reject(error);
      });
      if (this.#isFull) continue;
      this.#room?.resolve();
      this.#room = undefined;
    }
    this.#sending = undefined;
  }
}
