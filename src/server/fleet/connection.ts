import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { WebSocket } from "ws";
import { log } from "../../host/log.ts";
import type { LinkCall, RunnerMessage, ServerMessage } from "../../protocol/link.ts";
import { changeLink, type Runner } from "../../store/fleet/runners.ts";
import type { PendingCommand } from "../../store/runs/commands.ts";
import type { Context } from "../context.ts";
import { ingest } from "../runs/ingest.ts";
import { Asks } from "./asks.ts";

const STORE_RETRY_MS = 250;

/** One runner's socket. Calls are committed in order, and none is acknowledged while the store fails. */
export class Connection {
  readonly id: string = crypto.randomUUID();
  /** As it was admitted. */
  readonly runner: Runner;
  isDraining = false;
  /** Runs that ended while their runner was away. Their issues may have gone on elsewhere. */
  overRuns: string[] = [];
  /** The runner's version, from its welcome on. */
  version: string | undefined;
  readonly #context: Context;
  readonly #socket: WebSocket;
  readonly #asks: Asks;
  readonly #queue: LinkCall[] = [];
  #sentCommands = new Set<string>();
  #isCommitting = false;

  constructor(context: Context, socket: WebSocket, runner: Runner) {
    this.#context = context;
    this.#socket = socket;
    this.runner = runner;
    this.#asks = new Asks(context, runner.id);
    socket.once("close", () => this.#asks.close());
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

  sendCommands(pending: PendingCommand[]): void {
    for (const { runId, command } of pending) {
      if (!this.#sentCommands.has(command.commandId)) this.send({ type: "command", runId, command });
    }
    this.#sentCommands = new Set(pending.map(({ command }) => command.commandId));
  }

  async receive(message: RunnerMessage): Promise<void> {
    if (this.version === undefined) throw new Error("A call came before the welcome.");
    if (message.type === "ask") return this.send({ type: "reply", ...(await this.#asks.reply(message)) });
    if (message.type === "call") return this.#take(message);
    if (message.type !== "drain" || this.isDraining) return;
    await changeLink(this.#context.db, this.id, { state: "draining" });
    this.isDraining = true;
    this.#context.changes.emit("work");
  }

  async #take(call: LinkCall): Promise<void> {
    // A call for no run is refused in its turn.
    this.#queue.push(this.overRuns.includes(call.runId) ? { ...call, runId: "" } : call);
    if (this.#isCommitting) return;
    this.#isCommitting = true;
    for (await nextTurn(); this.#queue.length > 0 && this.isOpen; await nextTurn()) {
      try {
        const answers = await ingest(this.#context, this.runner.id, this.#queue);
        this.send({ type: "ack", through: Math.max(...answers.map(({ n }) => n)), answers });
      } catch (error) {
        log("The store failed, so events wait in the runner's outbox", error);
        await sleep(STORE_RETRY_MS);
      }
    }
    this.#isCommitting = false;
  }
}
