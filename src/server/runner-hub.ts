import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { type WebSocket, WebSocketServer } from "ws";
import { log } from "../host/log.ts";
import { sha256 } from "../protocol/canonical.ts";
import {
  LINK_PATH,
  type LinkCall,
  MAX_FRAME_BYTES,
  type RunnerMessage,
  runnerMessage,
  type ServerMessage,
} from "../protocol/link.ts";
import { pendingCommands } from "../store/commands.ts";
import { findLeaseHolder, grantLease } from "../store/runners.ts";
import { unfinishedRuns } from "../store/runs.ts";
import type { Context } from "./context.ts";
import { failRun, ingest } from "./ingest.ts";
import { newSecret, type Tickets } from "./tickets.ts";

/** One runner's socket. Calls are committed in order; if the store fails, the socket closes and they come again. */
class Connection {
  runnerId: string | undefined;
  readonly #context: Context;
  readonly #socket: WebSocket;
  readonly #queue: LinkCall[] = [];
  readonly #sentCommands = new Set<string>();
  #isDraining = false;

  constructor(context: Context, socket: WebSocket) {
    this.#context = context;
    this.#socket = socket;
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

  async sendCommands(runnerId: string): Promise<void> {
    for (const { runId, command } of await pendingCommands(this.#context.db, runnerId)) {
      if (!this.#sentCommands.has(command.commandId)) this.send({ type: "command", runId, command });
      this.#sentCommands.add(command.commandId);
    }
  }

  async take(call: LinkCall): Promise<void> {
    const { runnerId } = this;
    if (runnerId === undefined) throw new Error("A call came before the welcome.");
    this.#queue.push(call);
    if (this.#isDraining) return;
    this.#isDraining = true;
    for (await nextTurn(); this.#queue.length > 0 && this.isOpen; await nextTurn()) {
      const answers = await ingest(this.#context, runnerId, this.#queue);
      this.send({ type: "ack", through: Math.max(...answers.map(({ n }) => n)), answers });
    }
    this.#isDraining = false;
  }
}

/** The server's end of the runner link. */
export class RunnerHub {
  readonly #context: Context;
  readonly #tickets: Tickets;
  readonly #sockets = new WebSocketServer({ noServer: true, maxPayload: MAX_FRAME_BYTES });
  #current: Connection | undefined;

  constructor(context: Context, tickets: Tickets) {
    this.#context = context;
    this.#tickets = tickets;
  }

  /** The runner that is connected now, if one is. */
  get runnerId(): string | undefined {
    return this.#current?.isOpen ? this.#current.runnerId : undefined;
  }

  async sendCommands(): Promise<void> {
    const { runnerId } = this;
    if (runnerId) await this.#current?.sendCommands(runnerId);
  }

  async upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    socket.on("error", () => {});
    const secret = request.headers.authorization?.replace(/^Bearer /, "") ?? "";
    const isTicket = request.url === LINK_PATH && this.#tickets.delete(secret);
    const holder =
      request.url === LINK_PATH ? await findLeaseHolder(this.#context.db, await sha256(secret)) : undefined;
    if (!isTicket && !holder) return void socket.end("HTTP/1.1 401 Unauthorized\r\nConnection: close\r\n\r\n");
    this.#sockets.handleUpgrade(request, socket, head, (webSocket) => {
      const connection = new Connection(this.#context, webSocket);
      const receive = async (data: unknown): Promise<void> => {
        const message = runnerMessage.parse(JSON.parse(String(data)));
        if (message.type === "call") return connection.take(message);
        if (holder && holder !== message.runnerId) throw new Error("The lease belongs to another runner.");
        return this.#welcome(connection, message, holder ? secret : undefined);
      };
      webSocket.on("message", (data) => void receive(data).catch((error) => connection.close(error)));
      webSocket.on("error", (error) => connection.close(error));
      webSocket.on("close", () => this.#context.changes.emit("work"));
    });
  }

  async #welcome(
    connection: Connection,
    { runnerId, runIds }: Extract<RunnerMessage, { type: "hello" }>,
    heldLease?: string,
  ): Promise<void> {
    const { db, changes } = this.#context;
    const lease = heldLease ?? newSecret();
    if (!heldLease) await grantLease(db, runnerId, await sha256(lease));
    this.#current?.close();
    for (const run of await unfinishedRuns(db)) {
      const willArrive = run.runner_id === runnerId && run.state === "pending";
      if (runIds.includes(run.id) || willArrive) continue;
      await failRun(
        this.#context,
        { runId: run.id, runnerId: null },
        "runner_lost",
        "The runner has no record of this run.",
      );
    }
    // Commands go first: the runner must judge a repeated one before an acknowledgement lets it forget the run.
    await connection.sendCommands(runnerId);
    connection.runnerId = runnerId;
    connection.send({ type: "welcome", lease });
    this.#current = connection;
    changes.emit("work");
  }
}
