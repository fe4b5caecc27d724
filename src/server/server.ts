import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { announceDaemon, lastDaemon } from "../host/daemon.ts";
import { type Home, readIfPresent, writePrivate } from "../host/home.ts";
import { openSqlite } from "../host/sqlite.ts";
import { newSecret } from "../store/company/tokens.ts";
import { openDatabase } from "../store/database.ts";
import { assemble } from "./assemble.ts";
import { Changes } from "./context.ts";
import { keepRunner } from "./fleet/keeper.ts";
import type { Fleet } from "./scheduler.ts";
import { holdForLocal } from "./tenure.ts";

export interface RunningServer {
  /** Resolves once it has been asked to drain, and its last run has ended. */
  drained: Promise<void>;
  /** How long it has had no work and no client. */
  idleMs(): number;
  /** Starts no more runs, suspends those in environments, and releases whatever costs money there. */
  suspend(): Promise<unknown>;
  /** Tells clients that the server is going, and takes on nothing more. */
  stop(): Promise<void>;
}

function operatorToken(home: Home): string {
  const kept = readIfPresent(home.file("token"))?.trim();
  const token = kept || newSecret();
  if (!kept) writePrivate(home.file("token"), `${token}\n`);
  return token;
}

/** Listens on the port that the last server had, so that clients find this one where they left it. */
async function listen(http: Server, home: Home): Promise<string> {
  const port = Number(new URL(lastDaemon(home, "server")?.url ?? "http://127.0.0.1:0").port);
  const on = (each: number): Promise<unknown> => once(http.listen(each, "127.0.0.1"), "listening");
  await on(port).catch(() => on(0));
  return `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
}

export async function startServer(
  home: Home,
  local: NonNullable<Fleet["local"]>,
  databaseUrl: string | undefined,
): Promise<RunningServer> {
  const db = await openDatabase(databaseUrl ? { url: databaseUrl } : { sqlite: openSqlite(home.file("bulldog.db")) });
  const context = { db, home, changes: new Changes(), isTeam: false, earlyMoves: new Map() };
  const letGo = databaseUrl ? await holdForLocal(db) : undefined;
  let clients = 0;
  let askedAt = Date.now();
  const http = createServer();
  http.on("request", (_, response) => {
    clients += 1;
    response.once("close", () => {
      clients -= 1;
      askedAt = Date.now();
    });
  });
  const { url, hub, scheduler, flushTelemetry, releaseEnvironments } = await assemble(context, {
    ...{ local, localToken: operatorToken(home), http },
    listen: (api) => listen(http.on("request", api), home),
  });
  announceDaemon(home, "server", url);
  return {
    drained: keepRunner(context, hub, local.environment),
    idleMs: () => (clients > 0 ? 0 : Date.now() - Math.max(askedAt, scheduler.busyAt)),
    suspend() {
      void scheduler.stop();
      return releaseEnvironments();
    },
    async stop() {
      context.changes.emit("stopping");
      http.close();
      await flushTelemetry();
      await letGo?.();
      await db.destroy();
    },
  };
}
