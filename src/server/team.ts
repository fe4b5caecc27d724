// One replica of a team server. All that it shares with the others is in PostgreSQL.

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Home } from "../host/home.ts";
import { withProbes } from "../host/probes.ts";
import { BulldogError } from "../protocol/errors.ts";
import { openTeamDatabase } from "../store/database.ts";
import { appliedMigrations } from "../store/schema/migrate.ts";
import type { Db } from "../store/tables.ts";
import { assemble } from "./assemble.ts";
import { Changes } from "./context.ts";
import { Relay } from "./fleet/relay.ts";
import { createListener, type Exposure, listenOn } from "./listen.ts";
import { holdForTeam } from "./tenure.ts";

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
  await holdForTeam(db);
  const context = { db, home, changes: new Changes(), isTeam: true };
  const relay = new Relay(context, databaseUrl);
  const health = { isUp: true };
  const unready = (): string | undefined => (health.isUp && relay.isListening ? undefined : "no_database");
  const http = createListener(exposure);
  const { url, hub, scheduler, flushTelemetry } = await assemble(context, {
    ...{ publicUrl: exposure.publicUrl, http },
    listen: (api) => listenOn(http.on("request", withProbes(unready, api)), exposure),
  });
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
