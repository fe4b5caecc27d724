import { EventEmitter } from "node:events";
import type { Home } from "../host/home.ts";
import type { WorkspaceOutcome } from "../store/decisions/finalizations.ts";
import type { Db } from "../store/tables.ts";

export type Change = "events" | "state";

/** Tells of what has been committed. Listeners read the news from the store, so a missed signal loses nothing. */
export class Changes extends EventEmitter<{
  [issueId: `issue:${string}`]: [Change];
  /** By this server, as opposed to another replica. */
  committed: [issueId: string, change: Change];
  state: [issueId: string];
  work: [];
  /** This server, and no other replica, has closed a run. */
  ended: [runId: string, issueId: string];
  stopping: [];
  /** This replica is going, and the others carry on. */
  leaving: [];
}> {
  constructor() {
    super();
    this.setMaxListeners(0);
  }

  /** The issues that a stream follows. */
  get followed(): string[] {
    return this.eventNames().flatMap((name) => /^issue:(.+)/.exec(String(name))?.[1] ?? []);
  }

  events(issueId: string): void {
    this.hear(issueId, "events");
    this.emit("committed", issueId, "events");
  }

  /** An issue's state changed, which may also have left something to dispatch or finalize. */
  state(issueId: string): void {
    this.hear(issueId, "state");
    this.emit("committed", issueId, "state");
  }

  /** Tells this server's own listeners. */
  hear(issueId: string, change: Change): void {
    this.emit(`issue:${issueId}`, change);
    if (change === "events") return;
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
  /** On a local server: by issue, the move of its branch that began while its run's checks were running. */
  earlyMoves?: Map<string, { commit: string; moved: Promise<Omit<WorkspaceOutcome, "proof"> | undefined> }>;
}
