import { EventEmitter } from "node:events";
import type { Home } from "../host/home.ts";
import type { Db } from "../store/tables.ts";

/** Tells of what has been committed. Listeners read the news from the store, so a missed signal loses nothing. */
export class Changes extends EventEmitter<{
  [issueId: `issue:${string}`]: ["events" | "state"];
  state: [issueId: string];
  work: [];
  /** This server, and no other replica, has closed a run. */
  ended: [runId: string, issueId: string];
  /** Moving work on failed. The cause may be a row that cannot be read. */
  fault: [error: unknown];
  stopping: [];
}> {
  constructor() {
    super();
    this.setMaxListeners(0);
  }

  events(issueId: string): void {
    this.emit(`issue:${issueId}`, "events");
  }

  /** An issue's state changed, which may also have left something to dispatch or finalize. */
  state(issueId: string): void {
    this.emit(`issue:${issueId}`, "state");
    this.emit("state", issueId);
    this.emit("work");
  }
}

/** What every part of the server works with. */
export interface Context {
  db: Db;
  home: Home;
  changes: Changes;
  /** True for `bulldog serve`: one of several replicas, with no runner or repository of its own. */
  isTeam: boolean;
}
