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
/** On a busy runner, even a slow speaker has more to say at each turn of the event loop. */
const MAX_GATHER_MS = 10;

/** Streamed text cannot go on past these. */
const ENDS_TEXT = /^(turn\.(completed|failed|interrupted|cancelled)|session\.(closed|failed)|run\.terminal)$/;

type Queued = [draft: EventDraft, characters: number];

/**
 * Redacts, numbers and sends one run's events. A batch is whatever queued up while the last one was being
 * committed, so nothing waits on a timer; text deltas that come meanwhile are joined.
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
  /** The latest deltas of one item, not yet redacted. One search of them all is far cheaper than one of each. */
  #gathered: { itemId?: string; turnId?: string; text: string } | undefined;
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
    if (eventType === "item.delta") this.#gather(itemId, String(payload.text ?? ""));
    else {
      this.#queueGathered();
      const id = this.#shownId(itemId);
      for (const [heldId, text] of this.#held) {
        if (!(eventType === "item.completed" && heldId === id) && !ENDS_TEXT.test(eventType)) continue;
        this.#held.delete(heldId);
        this.#pushText(heldId, this.turnId, text);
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

  #shownId(itemId: string | undefined): string | undefined {
    return itemId ? this.redactor.field("itemId", itemId).slice(0, 240) : undefined;
  }

  #gather(itemId: string | undefined, text: string): void {
    const { turnId } = this;
    if (this.#gathered?.itemId !== itemId || this.#gathered?.turnId !== turnId) this.#queueGathered();
    this.#gathered ??= { itemId, turnId, text: "" };
    this.#gathered.text += text;
    if (this.#gathered.text.length >= MAX_DELTA_CHARACTERS) this.#queueGathered();
  }

  #queueGathered(): void {
    if (!this.#gathered) return;
    const { itemId, turnId, text } = this.#gathered;
    this.#gathered = undefined;
    const id = this.#shownId(itemId);
    const [ready, held] = this.redactor.holdBack((this.#held.get(id) ?? "") + text);
    if (held) this.#held.set(id, held);
    else this.#held.delete(id);
    this.#pushText(id, turnId, ready);
  }

  #pushText(itemId: string | undefined, turnId: string | undefined, raw: string): void {
    const text = this.redactor.text(raw);
    for (let at = 0; at < text.length; ) {
      const splitsPair = (text.codePointAt(at + MAX_DELTA_CHARACTERS - 1) ?? 0) > 0xffff;
      const piece = text.slice(at, at + MAX_DELTA_CHARACTERS - (splitsPair ? 1 : 0));
      this.#push([{ eventType: "item.delta", itemId, turnId, payload: { text: piece } }, piece.length]);
      at += piece.length;
    }
  }

  #push(queued: Queued): void {
    this.#queue.push(queued);
    this.#queuedCharacters += queued[1];
  }

  #takeBatch(): EventDraft[] {
    this.#queueGathered();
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

  /** Lets in the input that is already waiting: in a flood of text, up to one whole delta. */
  async #yield(): Promise<void> {
    const until = performance.now() + MAX_GATHER_MS;
    let before: number | undefined;
    do {
      before = this.#gathered?.text.length;
      await nextTurn();
    } while (this.#queue.length === 0 && this.#gathered?.text.length !== before && performance.now() < until);
  }

  async #send(): Promise<void> {
    for (await this.#yield(); !this.#isRefused; await this.#yield()) {
      const now = new Date().toISOString();
      const events = this.#takeBatch().map((draft) => stampEvent(this.source, ++this.#sourceSeq, draft, now));
      if (events.length === 0) break;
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
