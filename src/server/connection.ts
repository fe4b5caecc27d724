import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { WebSocket } from "ws";
import { log } from "../host/log.ts";
import type { LinkCall, ServerMessage } from "../protocol/link.ts";
import { pendingCommands } from "../store/commands.ts";
import type { Context } from "./context.ts";
import { ingest } from "./ingest.ts";

const STORE_RETRY_MS = 250;

export interface Lease {
  runnerId: string;
  sha256: string;
}

/** One runner's socket. Calls are committed in order, and none is acknowledged while the store fails. */
export class Connection {
  readonly lease: Lease;
  /** The runner's version, from its welcome on. */
  version: string | undefined;
  readonly #context: Context;
  readonly #socket: WebSocket;
  readonly #queue: LinkCall[] = [];
  #sentCommands = new Set<string>();
  #isCommitting = false;

  constructor(context: Context, socket: WebSocket, lease: Lease) {
    this.#context = context;
    this.#socket = socket;
    this.lease = lease;
  }

  get isOpen(): boolean {
    return this.#socket.readyState === this.#socket.OPEN;
  }

  send(message: ServerMessage): void {
    this.#socket.send(JSON.stringify(message));
  }

  close(error?: unknown): void {
    if (error) log("A runner's link was closed", error);
    this.#socket.terminate();
  }

  async sendCommands(): Promise<void> {
    const pending = await pendingCommands(this.#context.db, this.lease.runnerId);
    for (const { runId, command } of pending) {
      if (!this.#sentCommands.has(command.commandId)) this.send({ type: "command", runId, command });
    }
    this.#sentCommands = new Set(pending.map(({ command }) => command.commandId));
  }

  async take(call: LinkCall): Promise<void> {
    if (this.version === undefined) throw new Error("A call came before the welcome.");
    this.#queue.push(call);
    if (this.#isCommitting) return;
    this.#isCommitting = true;
    for (await nextTurn(); this.#queue.length > 0 && this.isOpen; await nextTurn()) {
      try {
        const answers = await ingest(this.#context, this.lease.runnerId, this.#queue);
        this.send({ type: "ack", through: Math.max(...answers.map(({ n }) => n)), answers });
      } catch (error) {
        log("The store failed, so events wait in the runner's outbox", error);
        await sleep(STORE_RETRY_MS);
      }
    }
    this.#isCommitting = false;
  }
}
