import { WebSocket } from "ws";
import { log } from "../host/log.ts";
import { type Deferred, deferred } from "../protocol/deferred.ts";
import { BulldogError } from "../protocol/errors.ts";
import {
  LINK_PATH,
  type LinkCall,
  MAX_FRAME_BYTES,
  type RunnerMessage,
  type ServerMessage,
  serverMessage,
} from "../protocol/link.ts";
import type { PrpCommand } from "../protocol/prp/command.ts";
import type { JournaledCall, Outbox } from "./outbox.ts";

/** Sent and not yet acknowledged. A small window keeps a burst from delaying everything behind it. */
const WINDOW_BYTES = 1_000_000;
/** How much the outbox takes on while the server is away, before it pushes back on the harnesses. */
const OFFLINE_BYTES = 256_000_000;
const RECONNECT_MS = 100;

export interface LinkOptions {
  outbox: Outbox;
  /** Asked before each attempt, because a restarted server may have moved. */
  serverUrl(): string | undefined;
  /** Good for one connection, which exchanges it for a lease. */
  ticket?: string;
  onCommand(runId: string, command: PrpCommand): void;
  /** The server knows neither the ticket nor the lease. */
  onRefused(): void;
}

/** The runner's end of the WebSocket. Every call is journaled first, and sent until it is acknowledged. */
export class Link {
  readonly #options: LinkOptions;
  readonly #outbox: Outbox;
  readonly #answers = new Map<number, Deferred<unknown>>();
  /** The size of each unacknowledged call that this process has journaled or read back, in order. */
  readonly #sizes = new Map<number, number>();
  #ticket: string | undefined;
  #socket: WebSocket | undefined;
  #isReady = false;
  #isClosed = false;
  #sent = 0;
  #isCaughtUp = false;
  #bytesInFlight = 0;
  #bytesWaiting = 0;
  #changed = deferred();

  constructor(options: LinkOptions) {
    this.#options = options;
    this.#outbox = options.outbox;
    this.#ticket = options.ticket;
    this.#connect();
  }

  get isConnected(): boolean {
    return this.#isReady;
  }

  /** Journals a call, together with whatever `also` writes to the outbox. Resolves with the server's answer. */
  call(runId: string, method: LinkCall["method"], params: unknown, also?: () => void): Promise<unknown> {
    const call = this.#outbox.transaction(() => {
      also?.();
      return this.#outbox.append(runId, method, params);
    });
    const answer = deferred<unknown>();
    this.#answers.set(call.n, answer);
    this.#track(call);
    if (this.#isCaughtUp && this.#bytesInFlight < WINDOW_BYTES) this.#send(call);
    else this.#isCaughtUp = false;
    return answer.promise;
  }

  async whenRoom(): Promise<void> {
    while (this.#bytesWaiting >= (this.#isReady ? WINDOW_BYTES : OFFLINE_BYTES)) await this.#changed.promise;
  }

  /** Resolves once the server has acknowledged every call so far, or is not there to do so. */
  async drained(): Promise<void> {
    const last = [...this.#sizes.keys()].reduce((a, b) => Math.max(a, b), 0);
    while (this.#isReady && this.#sizes.has(last)) await this.#changed.promise;
  }

  close(): void {
    this.#isClosed = true;
    this.#socket?.terminate();
  }

  #connect(): void {
    if (this.#isClosed) return;
    const url = this.#options.serverUrl();
    const reconnect = (): void => void setTimeout(() => this.#connect(), RECONNECT_MS);
    if (!url) {
      reconnect();
      return;
    }
    const headers = { authorization: `Bearer ${this.#ticket ?? this.#outbox.setting("lease")}` };
    const socket = new WebSocket(new URL(LINK_PATH, url), {
      headers,
      maxPayload: MAX_FRAME_BYTES,
      handshakeTimeout: 10_000,
    });
    this.#socket = socket;
    socket.on("open", () => {
      const hello: RunnerMessage = {
        type: "hello",
        runnerId: this.#outbox.runnerId,
        runIds: this.#outbox.knownRunIds(),
      };
      socket.send(JSON.stringify(hello));
    });
    socket.on("unexpected-response", (_, { statusCode }) => {
      if (statusCode === 401 && !this.#ticket) this.#options.onRefused();
      if (statusCode === 401) this.#ticket = undefined;
      socket.terminate();
    });
    socket.on("message", (data) => {
      try {
        this.#receive(serverMessage.parse(JSON.parse(String(data))));
      } catch (error) {
        log("A message from the server could not be handled", error);
        socket.terminate();
      }
    });
    socket.on("error", (error) => log("The link to the server failed", error));
    socket.on("close", () => {
      this.#isReady = this.#isCaughtUp = false;
      this.#announce();
      reconnect();
    });
  }

  #receive(message: ServerMessage): void {
    if (message.type === "command") this.#options.onCommand(message.runId, message.command);
    else if (message.type === "ack") this.#acknowledge(message);
    else {
      if (message.lease !== this.#outbox.setting("lease")) this.#outbox.saveLease(message.lease);
      this.#ticket = undefined;
      this.#isReady = true;
      this.#sent = this.#outbox.acknowledged;
      this.#bytesInFlight = 0;
    }
    while (this.#isReady && !this.#isCaughtUp && this.#bytesInFlight < WINDOW_BYTES) {
      const calls = this.#outbox.callsAfter(this.#sent, 8);
      for (const call of calls) this.#send(call);
      this.#isCaughtUp = calls.length === 0;
    }
    this.#announce();
  }

  #acknowledge({ through, answers }: Extract<ServerMessage, { type: "ack" }>): void {
    this.#outbox.acknowledge(through);
    for (const { n, value, failure } of answers) {
      if (failure) this.#answers.get(n)?.reject(new BulldogError(failure.code, failure.message));
      else this.#answers.get(n)?.resolve(value);
      const size = this.#sizes.get(n) ?? 0;
      this.#bytesInFlight -= size;
      this.#bytesWaiting -= size;
      this.#answers.delete(n);
      this.#sizes.delete(n);
    }
  }

  #track({ n, frame }: JournaledCall): void {
    if (!this.#sizes.has(n)) this.#bytesWaiting += frame.length;
    this.#sizes.set(n, frame.length);
  }

  #send(call: JournaledCall): void {
    this.#track(call);
    this.#sent = call.n;
    this.#bytesInFlight += call.frame.length;
    this.#socket?.send(call.frame);
  }

  #announce(): void {
    this.#changed.resolve();
    this.#changed = deferred();
  }
}
