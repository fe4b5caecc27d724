import type { IncomingMessage, Server } from "node:http";
import type { Duplex } from "node:stream";
import { WebSocketServer } from "ws";
import { keepAlive } from "../../host/heartbeat.ts";
import { isOlder, VERSION } from "../../host/install.ts";
import { type Hello, LINK_PATH, MAX_FRAME_BYTES, runnerMessage } from "../../protocol/link.ts";
import { labelsFor, STANDING } from "../../protocol/place.ts";
import { changeLink, openLink, type Profile, type Runner, renewLinks, revokeLease } from "../../store/fleet/runners.ts";
import { pendingCommands } from "../../store/runs/commands.ts";
import { unfinishedRuns } from "../../store/runs/runs.ts";
import type { Context } from "../context.ts";
import { failRun } from "../runs/ingest.ts";
import { admit, isStillAdmitted } from "./admission.ts";
import { Connection } from "./connection.ts";
import { Tickets } from "./tickets.ts";

const isLocalRunner = ({ company_id }: Runner): boolean => company_id === null;

/** What a runner's hello puts in its row. Only a standing runner chooses its labels and capacity. */
function describe(runner: Runner, hello: Hello): Partial<Runner> {
  const { name = runner.id, version, facts = {}, labels = [], capacity = null, isDraining } = hello;
  const isMismatched = version !== VERSION && !isLocalRunner(runner);
  return {
    profile_json: JSON.stringify({ name, version, facts, serverVersion: VERSION } satisfies Profile),
    state: isMismatched ? "mismatched" : isDraining ? "draining" : "ready",
    ...(runner.token_id && { labels_json: JSON.stringify([...labelsFor(STANDING), ...labels]), capacity }),
  };
}

/** This server's end of the runner link, for any number of runners. */
export class RunnerHub {
  isAskedToDrain = false;
  readonly #context: Context;
  readonly #tickets: Tickets;
  readonly #sockets = new WebSocketServer({ noServer: true, maxPayload: MAX_FRAME_BYTES });
  /** By runner, the sockets that have been welcomed and are open. */
  readonly #connections = new Map<string, Connection>();
  #lastAdmission: Promise<unknown> = Promise.resolve();

  constructor(context: Context, tickets: Tickets = new Tickets()) {
    this.#context = context;
    this.#tickets = tickets;
  }

  get #local(): Connection | undefined {
    return [...this.#connections.values()].find(({ runner }) => isLocalRunner(runner));
  }

  /** Whether the local runner is connected. */
  get isConnected(): boolean {
    return this.#local !== undefined;
  }

  /** Whether the local runner is older than this server. It finishes what it has, and is then replaced. */
  get isOutdated(): boolean {
    return isOlder(this.#local?.version ?? VERSION);
  }

  get connectedIds(): string[] {
    return [...this.#connections.keys()];
  }

  /** The runners to which this server may offer a run now. */
  get runnerIds(): string[] {
    const outdated = this.isOutdated && this.#local?.runner.id;
    return this.isAskedToDrain ? [] : this.connectedIds.filter((id) => id !== outdated);
  }

  drain(): void {
    this.isAskedToDrain = true;
  }

  /** Drops every socket. Their runners dial again, and reach another replica. */
  close(): void {
    this.#sockets.close();
    for (const socket of this.#sockets.clients) socket.terminate();
  }

  /** Sends each runner its commands, whichever replica stored them, and lets go of those that have drained. */
  async sendCommands(): Promise<void> {
    const { db } = this.#context;
    const connections = [...this.#connections.values()];
    if (connections.length === 0) return;
    const pending = await pendingCommands(db, this.connectedIds);
    for (const each of connections) each.sendCommands(pending.filter(({ runnerId }) => runnerId === each.runner.id));
    const draining = connections.filter(({ isDraining }) => isDraining);
    const open = draining.length > 0 ? await unfinishedRuns(db) : [];
    for (const each of draining)
      if (!open.some(({ runner_id }) => runner_id === each.runner.id)) each.send({ type: "drained" });
  }

  /** Extends the connected runners' leases, and cuts off each that has lost its own or moved to another replica. */
  async renew(connections: Connection[] = [...this.#connections.values()]): Promise<void> {
    const { db } = this.#context;
    if (connections.length === 0) return;
    const current = await renewLinks(
      db,
      connections.map(({ id }) => id),
    );
    for (const connection of connections) {
      const row = current.find(({ link_id }) => link_id === connection.id);
      if (!row || !(await isStillAdmitted(db, row))) connection.close();
    }
  }

  /** As `renew`, without the local runner, whose idle server should not have to write. */
  renewRemote(): Promise<void> {
    return this.renew([...this.#connections.values()].filter(({ runner }) => !isLocalRunner(runner)));
  }

  /** Fences the local runner. It suspends its runs and exits, and a new one takes them up. */
  async revoke(): Promise<void> {
    if (this.#local) await revokeLease(this.#context.db, this.#local.runner.id);
    await this.renew();
  }

  /** Takes the runners that dial `http`. */
  serve(http: Server): Server {
    return http.on("upgrade", (request, socket, head) =>
      this.upgrade(request, socket, head).catch(() => socket.destroy()),
    );
  }

  async upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    socket.on("error", () => {});
    // One at a time, or a runner that dials again during its own grant would find its ticket spent.
    const admission = this.#lastAdmission.then(() =>
      request.url === LINK_PATH ? admit(this.#context.db, this.#tickets, request.headers) : undefined,
    );
    this.#lastAdmission = admission.catch(() => {});
    const runner = await admission;
    if (!runner) return void socket.end("HTTP/1.1 401 Unauthorized\r\nConnection: close\r\n\r\n");
    this.#sockets.handleUpgrade(request, socket, head, (webSocket) => {
      const connection = new Connection(this.#context, webSocket, runner);
      const receive = async (data: unknown): Promise<void> => {
        const message = runnerMessage.parse(JSON.parse(String(data)));
        return message.type === "hello" ? this.#welcome(connection, message) : connection.receive(message);
      };
      keepAlive(webSocket);
      webSocket.on("message", (data) => void receive(data).catch((error) => connection.close(error)));
      webSocket.on("error", (error) => connection.close(error));
      webSocket.on("close", () => this.#forget(connection));
    });
  }

  #forget(connection: Connection): void {
    const { db, changes } = this.#context;
    if (this.#connections.get(connection.runner.id) === connection) this.#connections.delete(connection.runner.id);
    // If this fails, the link counts as closed once it has gone unrenewed.
    const closed = changeLink(db, connection.id, { link_id: null }).catch(() => {});
    void closed.then(() => changes.emit("work"));
  }

  async #welcome(connection: Connection, hello: Hello): Promise<void> {
    const { db, changes } = this.#context;
    const { runner } = connection;
    const row = describe(runner, hello);
    if (connection.version) return;
    if (!(await openLink(db, runner.lease_sha256, { ...row, link_id: connection.id }))) return connection.close();
    (isLocalRunner(runner) ? this.#local : this.#connections.get(runner.id))?.close();
    const open = await unfinishedRuns(db);
    for (const run of open) {
      if (!connection.isOpen) return;
      const isOwn = run.runner_id === runner.id;
      const isToStart = run.state === "pending" && row.state !== "mismatched";
      // A server has one local runner, so a new one succeeds any other.
      if (isOwn ? isToStart || hello.runIds.includes(run.id) : !(isLocalRunner(runner) && run.runner_company === null))
        continue;
      if (!isOwn) await revokeLease(db, run.runner_id);
      const binding = { runId: run.id, runnerId: null };
      await failRun(this.#context, binding, "runner_lost", "The runner has no record of this run.");
    }
    if (!connection.isOpen) return;
    if (!isLocalRunner(runner)) connection.overRuns = hello.runIds.filter((id) => !open.some((run) => run.id === id));
    Object.assign(connection, { version: hello.version, isDraining: row.state !== "ready" });
    this.#connections.set(runner.id, connection);
    connection.send({ type: "welcome", version: VERSION });
    await this.sendCommands();
    changes.emit("work");
  }
}
