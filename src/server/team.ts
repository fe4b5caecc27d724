// One replica of a team server. All that it shares with the others is in PostgreSQL.

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import type { Home } from "../host/home.ts";
import { VERSION } from "../host/install.ts";
import { withProbes } from "../host/probes.ts";
import { BulldogError } from "../protocol/errors.ts";
import type { ServerStatus } from "../protocol/views.ts";
import { openTeamDatabase } from "../store/database.ts";
import { ensureDefaultCompany } from "../store/issues.ts";
import { appliedMigrations } from "../store/migrate.ts";
import { countWork } from "../store/runs.ts";
import type { Db } from "../store/tables.ts";
import { createApp } from "./api/app.ts";
import { Changes } from "./context.ts";
import { collectHourly } from "./gc.ts";
import { isolateFaults } from "./keeper.ts";
import { createListener, type Exposure, listenOn } from "./listen.ts";
import { watchRunners } from "./lost-runners.ts";
import { Relay } from "./relay.ts";
import { RunnerHub } from "./runner-hub.ts";
import { Scheduler } from "./scheduler.ts";
import { superviseEnvironments } from "./supervisor.ts";
import { observe } from "./telemetry/observe.ts";

const CHECK_MS = 1000;

export interface Replica {
  url: string;
  /** Rejects once a newer build has upgraded the database. */
  outdated: Promise<never>;
  /** Sends runners and streams on to the other replicas, and finishes the requests and decisions under way. */
  stop(): Promise<void>;
}

async function watchDatabase(db: Db, health: { isUp: boolean }): Promise<never> {
  for (; ; await sleep(CHECK_MS)) {
    health.isUp = await appliedMigrations(db).then(
      () => true,
      (error) => (error instanceof BulldogError ? Promise.reject(error) : false),
    );
  }
}

export async function startReplica(home: Home, databaseUrl: string, exposure: Exposure): Promise<Replica> {
  const db = await openTeamDatabase(databaseUrl);
  const context = { db, home, changes: new Changes(), isTeam: true };
  const hub = new RunnerHub(context);
  const status = async (companyId: string): Promise<ServerStatus> => ({
    ...{ url, version: VERSION, serverPid: process.pid, runnerPid: null },
    ...(await countWork(db, companyId)),
  });
  const companyId = await ensureDefaultCompany(db);
  const app = createApp({ ...context, companyId, publicUrl: exposure.publicUrl, status, runner: hub });
  const relay = new Relay(context, databaseUrl);
  const health = { isUp: true };
  const unready = (): string | undefined => (health.isUp && relay.isListening ? undefined : "no_database");
  const http = createListener(exposure, withProbes(unready, getRequestListener(app.fetch)));
  http.on("upgrade", (request, socket, head) => void hub.upgrade(request, socket, head).catch(() => socket.destroy()));
  const url = await listenOn(http, exposure);
  isolateFaults(context);
  const flushTelemetry = observe(context);
  const scheduler = new Scheduler(context, { hub });
  void watchRunners(context, hub);
  void superviseEnvironments(context, hub, companyId);
  void collectHourly(context);
  return {
    url,
    outdated: watchDatabase(db, health),
    async stop() {
      // To a stream, `stopping` means that its work is suspended, and here it is not.
      context.changes.emit("leaving");
      hub.close();
      const closed = once(http.close(), "close");
      setInterval(() => http.closeIdleConnections(), 50);
      await Promise.all([closed, scheduler.stop()]);
      await Promise.all([relay.close(), flushTelemetry()]);
    },
  };
}
