import { randomBytes } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Redactor } from "../host/redact.ts";
import { type Deferred, deferred } from "../protocol/deferred.ts";
import { type EventDraft, type EventSource, stampEvent } from "../protocol/draft.ts";
import type { ControlPlanePort } from "../protocol/port.ts";
import type { RunIdentity } from "../protocol/run-input.ts";
import { fitEvent } from "./fit.ts";

const MAX_BATCH_EVENTS = 400;
const MAX_BATCH_CHARACTERS = 1_000_000;
const MAX_DELTA_CHARACTERS = 65_536;

/** Streamed text cannot go on past these. */
const ENDS_TEXT = /^(turn\.(completed|failed|interrupted|cancelled)|session\.(closed|failed)|run\.terminal)$/;

type Queued = [draft: EventDraft, characters: number];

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
  readonly #queue: Queued[] = [];
  #queuedCharacters = 0;
  /** The end of each item's streamed text, kept back while it could be the start of a secret. */
  readonly #held = new Map<string | undefined, string>();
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
    const id = itemId ? this.redactor.field("itemId", itemId).slice(0, 240) : undefined;
    if (eventType === "item.delta") {
      const [ready, held] = this.redactor.holdBack(`${this.#held.get(id) ?? ""}${payload.text ?? ""}`);
      if (held) this.#held.set(id, held);
      else this.#held.delete(id);
      this.#pushText(id, ready);
    } else {
      for (const [heldId, text] of this.#held) {
        if (!(eventType === "item.completed" && heldId === id) && !ENDS_TEXT.test(eventType)) continue;
        this.#held.delete(heldId);
        this.#pushText(heldId, text);
      }
      this.#push(fitEvent({ eventType, itemId: id, turnId: this.turnId, payload: this.redactor.value(payload) }));
    }
    this.#sending ??= this.#send();
  }

  phase(phase: string, detail?: object): void {
    this.emit({ eventType: "runtime.phase.changed", payload: { ...detail, phase } });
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

  #pushText(itemId: string | undefined, raw: string): void {
    const text = this.redactor.text(raw);
    const last = this.#queue.at(-1);
    if (
      last?.[0].eventType === "item.delta" &&
      last[0].itemId === itemId &&
      last[1] + text.length <= MAX_DELTA_CHARACTERS
    ) {
      last[0].payload.text += text;
      last[1] += text.length;
      this.#queuedCharacters += text.length;
      return;
    }
    for (let at = 0; at < text.length; ) {
      const splitsPair = (text.codePointAt(at + MAX_DELTA_CHARACTERS - 1) ?? 0) > 0xffff;
      const piece = text.slice(at, at + MAX_DELTA_CHARACTERS - (splitsPair ? 1 : 0));
      this.#push([{ eventType: "item.delta", itemId, turnId: this.turnId, payload: { text: piece } }, piece.length]);
      at += piece.length;
    }
  }

  #push(queued: Queued): void {
    this.#queue.push(queued);
    this.#queuedCharacters += queued[1];
  }

  #takeBatch(): EventDraft[] {
    let length = 0;
    let characters = 0;
    for (const [, size] of this.#queue) {
      if (length === MAX_BATCH_EVENTS || characters >= MAX_BATCH_CHARACTERS) break;
      length += 1;
      characters += size;
    }
    this.#queuedCharacters -= characters;
    return this.#queue.splice(0, length).map(([draft]) => draft);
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
