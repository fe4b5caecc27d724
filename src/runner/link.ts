import { randomBytes } from "node:crypto";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { WebSocket } from "ws";
import { keepAlive } from "../host/heartbeat.ts";
import { VERSION } from "../host/install.ts";
import { log } from "../host/log.ts";
import { type Deferred, deferred } from "../protocol/deferred.ts";
import { BulldogError } from "../protocol/errors.ts";
import {
  type Hello,
  LINK_PATH,
  type LinkAnswer,
  type LinkAsk,
  type LinkCall,
  MAX_FRAME_BYTES,
  RUNNER_HEADER,
  type RunnerMessage,
  type ServerMessage,
  serverMessage,
  TICKET_HEADER,
} from "../protocol/link.ts";
import type { PrpCommand } from "../protocol/prp/command.ts";
import type { JournaledCall, Outbox } from "./outbox.ts";

/** Sent and not yet acknowledged. A small window keeps a burst from delaying everything behind it. */
const WINDOW_BYTES = 1_000_000;
const OUTBOX_BYTES = 256_000_000;
const FIRST_RECONNECT_MS = 5;
const LAST_RECONNECT_MS = 100;

export type Call = [method: LinkCall["method"], params: unknown];

export interface LinkOptions {
  outbox: Outbox;
  /** Asked before each attempt, because a restarted server may have moved. */
  serverUrl(): string | undefined;
  /** For a runner that the server dials: resolves with the next stream to it. The link then opens none of its own. */
  accept?(): Promise<Duplex>;
  /** What the runner says of itself in each hello. */
  profile?: Pick<Hello, "name" | "labels" | "capacity" | "facts">;
  /** The longest pause between two attempts. */
  reconnectMs?: number;
  /** Makes the server grant this process's lease, once. */
  ticket?: string;
  /** How much the outbox takes on while the server is away, before it pushes back on the harnesses. */
  outboxBytes?: number;
  beatMs?: number;
  onCommand(runId: string, command: PrpCommand): void;
  /** This runner is fenced: the server knows neither its ticket nor its lease. The link stays closed. */
  onRefused(): void;
  onWelcome?(serverVersion: string | undefined): void;
  /** The server will send no more runs, and has the completion of every one that it sent. */
  onDrained?(): void;
}

const linkLost = (): BulldogError => new BulldogError("link_lost", "The link to the server is down.");

function settle(waiting: Deferred<unknown> | undefined, { failure, value }: LinkAnswer): void {
  if (failure) waiting?.reject(new BulldogError(failure.code, failure.message));
  else waiting?.resolve(value);
}

/** The runner's end of the WebSocket. Every call is journaled first, and sent until it is acknowledged. */
export class Link {
  readonly #options: LinkOptions;
  readonly #outbox: Outbox;
  readonly #lease = randomBytes(32).toString("base64url");
  /** Every unacknowledged call, in order. */
  readonly #waiting = new Map<number, { size: number; answer?: Deferred<unknown> }>();
  readonly #asked = new Map<number, Deferred<unknown>>();
  #asks = 0;
  #ticket: string | undefined;
  #socket: WebSocket | undefined;
  #reconnectMs = FIRST_RECONNECT_MS;
  #isReady = false;
  #isClosed = false;
  #isDraining = false;
  #sent = 0;
  #last = 0;
  #bytesInFlight = 0;
  #bytesWaiting = 0;
  #changed = deferred();

  constructor(options: LinkOptions) {
    this.#options = options;
    this.#outbox = options.outbox;
    this.#ticket = options.ticket;
    for (const call of this.#outbox.callSizes()) this.#track(call);
    this.#connect();
  }

  get isConnected(): boolean {
    return this.#isReady;
  }

  get isEmpty(): boolean {
    return this.#waiting.size === 0;
  }

  /** Asks for no more runs. */
  drain(): void {
    this.#isDraining = true;
    if (this.#isReady) this.#socket?.send(JSON.stringify({ type: "drain" } satisfies RunnerMessage));
  }

  /** Resolves once the calls are on disk, with whatever `also` writes to the outbox. `answer` is to the last. */
  async journal(runId: string, calls: Call[], also?: () => void): Promise<{ answer: Promise<unknown> }> {
    const journaled = await this.#outbox.write(() => {
      also?.();
      return calls.map(([method, params]) => this.#outbox.append(runId, method, params));
    });
    const answer = deferred<unknown>();
    for (const call of journaled) {
      const isNext = this.#sent >= this.#last;
      this.#track(call, call === journaled.at(-1) ? answer : undefined);
      if (isNext && this.#canSend) this.#send(call);
    }
    return { answer: answer.promise };
  }

  /** Journals a call, and resolves with the server's answer. */
  async call(runId: string, ...call: Call): Promise<unknown> {
    return (await this.journal(runId, [call])).answer;
  }

  /** Rejects with `link_lost` unless the link is up from now until the reply. */
  ask(method: LinkAsk["method"], runId?: string, params?: unknown): Promise<unknown> {
    if (!this.#isReady) return Promise.reject(linkLost());
    const [n, reply] = [++this.#asks, deferred<unknown>()];
    this.#asked.set(n, reply);
    this.#socket?.send(JSON.stringify({ type: "ask", n, runId, method, params } satisfies RunnerMessage));
    return reply.promise.finally(() => this.#asked.delete(n));
  }

  /** Resolves once the outbox has room, or as soon as `signal` aborts. */
  async whenRoom(signal?: AbortSignal): Promise<void> {
    const { outboxBytes = OUTBOX_BYTES } = this.#options;
    const isFull = (): boolean => this.#bytesWaiting >= (this.#isReady ? WINDOW_BYTES : outboxBytes);
    const wake = (): void => this.#announce();
    signal?.addEventListener("abort", wake);
    while (isFull() && !signal?.aborted) await this.#changed.promise;
    signal?.removeEventListener("abort", wake);
  }

  /** Resolves once the server has acknowledged every call so far, or is not there to do so. */
  async drained(): Promise<void> {
    const last = this.#last;
    while (this.#isReady && this.#waiting.has(last)) await this.#changed.promise;
  }

  close(): void {
    this.#isClosed = true;
    this.#socket?.terminate();
  }

  get #canSend(): boolean {
    return this.#isReady && this.#bytesInFlight < WINDOW_BYTES;
  }

  #reconnect(): void {
    setTimeout(() => this.#connect(), this.#reconnectMs);
    this.#reconnectMs = Math.min(2 * this.#reconnectMs, this.#options.reconnectMs ?? LAST_RECONNECT_MS);
  }

  #connect(): void {
    if (this.#isClosed) return;
    const { accept, serverUrl } = this.#options;
    const url = serverUrl();
    if (accept) void accept().then((stream) => this.#open("http://localhost", stream));
    else if (url) this.#open(url);
    else this.#reconnect();
  }

  #open(url: string, stream?: Duplex): void {
    const claim = this.#ticket && { [TICKET_HEADER]: this.#ticket, [RUNNER_HEADER]: this.#outbox.runnerId };
    const socket = new WebSocket(new URL(LINK_PATH, url), {
      headers: { authorization: `Bearer ${this.#lease}`, ...claim },
      maxPayload: MAX_FRAME_BYTES,
      handshakeTimeout: 10_000,
      // Masking guards caches on the way, and plain HTTP is only for loopback and tunnels, which have none.
      ...(url.startsWith("http:") && { generateMask: (mask) => mask.fill(0) }),
      ...(stream && { createConnection: () => stream as Socket }),
    });
    this.#socket = socket;
    socket.on("open", () => {
      const state = { runIds: this.#outbox.knownRunIds(), isDraining: this.#isDraining };
      const hello: Hello = { type: "hello", version: VERSION, ...this.#options.profile, ...state };
      socket.send(JSON.stringify(hello));
      keepAlive(socket, this.#options.beatMs);
    });
    socket.on("unexpected-response", (_, { statusCode }) => {
      this.#isClosed ||= statusCode === 401;
      socket.terminate();
      if (statusCode === 401) this.#options.onRefused();
      else log(`The link got HTTP ${statusCode}. Check the server's URL, and that any proxy passes on WebSockets`);
    });
    socket.on("message", (data) => {
      try {
        if (socket.readyState === socket.OPEN) this.#receive(serverMessage.parse(JSON.parse(String(data))));
      } catch (error) {
        log("A message from the server could not be handled", error);
        socket.terminate();
      }
    });
    socket.on("error", (error) => this.#isClosed || log("The link to the server failed", error));
    socket.on("close", () => {
      this.#isReady = false;
      for (const reply of this.#asked.values()) reply.reject(linkLost());
      this.#announce();
      this.#reconnect();
    });
  }

  #receive(message: ServerMessage): void {
    if (message.type === "command") this.#options.onCommand(message.runId, message.command);
    else if (message.type === "ack") this.#acknowledge(message);
    else if (message.type === "reply") settle(this.#asked.get(message.n), message);
    else if (message.type === "drained") this.#options.onDrained?.();
    else if (!this.#isReady) {
      this.#ticket = undefined;
      this.#isReady = true;
      this.#reconnectMs = FIRST_RECONNECT_MS;
      this.#sent = this.#outbox.acknowledged;
      this.#bytesInFlight = 0;
      if (this.#isDraining) this.drain();
      this.#options.onWelcome?.(message.version);
    }
    while (this.#canSend && this.#sent < this.#last) {
      const calls = this.#outbox.callsAfter(this.#sent, 8);
      for (const call of calls) this.#send(call);
      if (calls.length === 0) break;
    }
    this.#announce();
  }

  #acknowledge({ through, answers }: Extract<ServerMessage, { type: "ack" }>): void {
    for (const [n, { size, answer }] of this.#waiting) {
      if (n > through) break;
      const given = answers.find((each) => each.n === n);
      if (!given) throw new Error("An acknowledgement was lost, so its calls are sent again.");
      settle(answer, given);
      this.#bytesInFlight -= size;
      this.#bytesWaiting -= size;
      this.#waiting.delete(n);
      this.#outbox.acknowledge(n);
    }
  }

  #track({ n, size }: Omit<JournaledCall, "frame">, answer?: Deferred<unknown>): void {
    this.#waiting.set(n, { size, answer });
    this.#bytesWaiting += size;
    this.#last = n;
  }

  #send({ n, frame }: JournaledCall): void {
    this.#sent = n;
    this.#bytesInFlight += this.#waiting.get(n)?.size ?? 0;
    this.#socket?.send(frame);
  }

  #announce(): void {
    this.#changed.resolve();
    this.#changed = deferred();
  }
}
