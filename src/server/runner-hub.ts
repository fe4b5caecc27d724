import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { WebSocketServer } from "ws";
import { keepAlive } from "../host/heartbeat.ts";
import { isOlder } from "../host/install.ts";
import { log } from "../host/log.ts";
import { sha256 } from "../protocol/canonical.ts";
import {
  LINK_PATH,
  MAX_FRAME_BYTES,
  RUNNER_HEADER,
  type RunnerMessage,
  runnerMessage,
  TICKET_HEADER,
} from "../protocol/link.ts";
import { findLeaseHolder, grantLease, renewLease, revokeLease } from "../store/runners.ts";
import { unfinishedRuns } from "../store/runs.ts";
import { Connection, type Lease } from "./connection.ts";
import type { Context } from "./context.ts";
import { failRun } from "./ingest.ts";
import type { Tickets } from "./tickets.ts";

/** The server's end of the runner link. One runner is connected at a time. */
export class RunnerHub {
  isAskedToDrain = false;
  readonly #context: Context;
  readonly #tickets: Tickets;
  readonly #sockets = new WebSocketServer({ noServer: true, maxPayload: MAX_FRAME_BYTES });
  #current: Connection | undefined;
  #lastAdmission: Promise<unknown> = Promise.resolve();

  constructor(context: Context, tickets: Tickets) {
    this.#context = context;
    this.#tickets = tickets;
    context.changes.on("work", () => {
      if (this.isDraining) this.sendCommands().catch((error) => log("Commands could not be sent", error));
    });
  }

  get isConnected(): boolean {
    return this.#current?.isOpen === true && this.#current.version !== undefined;
  }

  get isOutdated(): boolean {
    return this.isConnected && isOlder(this.#current?.version ?? "");
  }

  /** True while the runner may finish what it has, but gets nothing new. */
  get isDraining(): boolean {
    return this.isAskedToDrain || this.isOutdated;
  }

  /** The runner that can be given a run now, if there is one. */
  get runnerId(): string | undefined {
    return this.isConnected && !this.isDraining ? this.#current?.lease.runnerId : undefined;
  }

  drain(): void {
    this.isAskedToDrain = true;
  }

  async sendCommands(): Promise<void> {
    if (this.isConnected) await this.#current?.sendCommands();
  }

  /** Extends the connected runner's lease, and cuts off one whose lease is no more. */
  async renew(): Promise<void> {
    const connection = this.#current;
    if (connection?.isOpen && !(await renewLease(this.#context.db, connection.lease.sha256))) connection.close();
  }

  /** Fences the connected runner. It suspends its runs and exits, and a new one takes them up. */
  async revoke(): Promise<void> {
    if (this.#current) await revokeLease(this.#context.db, this.#current.lease.runnerId);
    await this.renew();
  }

  async upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    socket.on("error", () => {});
    // One at a time, or a runner that dials again during its own grant would find its ticket spent.
    const admission = this.#lastAdmission.then(() => this.#admit(request));
    this.#lastAdmission = admission.catch(() => {});
    const lease = await admission;
    if (!lease) return void socket.end("HTTP/1.1 401 Unauthorized\r\nConnection: close\r\n\r\n");
    this.#sockets.handleUpgrade(request, socket, head, (webSocket) => {
      const connection = new Connection(this.#context, webSocket, lease);
      const receive = async (data: unknown): Promise<void> => {
        const message = runnerMessage.parse(JSON.parse(String(data)));
        return message.type === "call" ? connection.take(message) : this.#welcome(connection, message);
      };
      this.#current?.close();
      this.#current = connection;
      keepAlive(webSocket);
      webSocket.on("message", (data) => void receive(data).catch((error) => connection.close(error)));
      webSocket.on("error", (error) => connection.close(error));
      webSocket.on("close", () => this.#context.changes.emit("work"));
    });
  }

  async #admit({ url, headers }: IncomingMessage): Promise<Lease | undefined> {
    const { db } = this.#context;
    const secret = headers.authorization?.replace(/^Bearer /, "");
    if (url !== LINK_PATH || !secret) return undefined;
    const hash = await sha256(secret);
    const holder = await findLeaseHolder(db, hash);
    const [ticket, runnerId = ""] = [TICKET_HEADER, RUNNER_HEADER].map((name) => headers[name]?.toString());
    if (!holder && !(ticket && this.#tickets.has(ticket) && /^[\w-]{1,160}$/.test(runnerId))) return undefined;
    if (!holder) await grantLease(db, runnerId, hash);
    this.#tickets.delete(ticket ?? "");
    return { runnerId: holder ?? runnerId, sha256: hash };
  }

  async #welcome(connection: Connection, hello: Extract<RunnerMessage, { type: "hello" }>): Promise<void> {
    const { db, changes } = this.#context;
    const { runnerId } = connection.lease;
    for (const run of await unfinishedRuns(db)) {
      if (!connection.isOpen || connection.version) return;
      const isOwn = run.runner_id === runnerId;
      if (isOwn && (run.state === "pending" || hello.runIds.includes(run.id))) continue;
      if (!isOwn) await revokeLease(db, run.runner_id);
      const binding = { runId: run.id, runnerId: null };
      await failRun(this.#context, binding, "runner_lost", "The runner has no record of this run.");
    }
    connection.version = hello.version;
    connection.send({ type: "welcome" });
    await connection.sendCommands();
    changes.emit("work");
  }
}
