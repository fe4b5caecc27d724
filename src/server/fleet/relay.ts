// Carries the news of commits between replicas. A notice holds only ids, and whoever hears it reads the store.
import { setTimeout as sleep } from "node:timers/promises";
import { log } from "../../host/log.ts";
import { deferred } from "../../protocol/deferred.ts";
import { type Channel, issuesChangedSince, openChannel } from "../../store/fleet/channel.ts";
import { fromNow } from "../../store/tables.ts";
import type { Change, Context } from "../context.ts";

/** An entry has about 50 bytes, and a notice at most 8,000. */
const ENTRIES_PER_NOTICE = 120;
const CATCH_UP_MS = 5000;
/** A row is stamped before it is committed, and by another replica's clock. */
const OVERLAP_MS = 5000;
const RECONNECT_MS = 250;

/**
 * Notices go out after the commit, because one inside it would make all commits take turns. So a replica that dies
 * can take one with it, and every replica also catches up from the store: each few seconds, and after an outage.
 */
export class Relay {
  isListening = false;
  readonly #context: Context;
  readonly #unsent = new Map<string, Change>();
  #woken = deferred();
  #isClosed = false;
  readonly #ended: Promise<void>;
  #cursor = fromNow(-OVERLAP_MS);

  constructor(context: Context, url: string) {
    this.#context = context;
    context.changes.on("committed", (issueId, change) => this.#queue(issueId, change));
    this.#ended = this.#listen(url);
  }

  /** Sends what is left first. */
  close(): Promise<void> {
    this.#isClosed = true;
    this.#woken.resolve();
    return this.#ended;
  }

  #queue(issueId: string, change: Change): void {
    if (this.#unsent.get(issueId) !== "state") this.#unsent.set(issueId, change);
    this.#woken.resolve();
  }

  #hear(payload: string): void {
    try {
      for (const [issueId, change] of JSON.parse(payload)) this.#context.changes.hear(issueId, change);
    } catch (error) {
      log("A notice could not be read", error);
    }
  }

  async #listen(url: string): Promise<void> {
    while (!this.#isClosed) {
      let channel: Channel | undefined;
      try {
        channel = await openChannel(url, (payload) => this.#hear(payload));
        this.isListening = true;
        while (!this.#isClosed) await this.#round(channel);
      } catch (error) {
        this.isListening = false;
        log("Live updates from other replicas wait for the database", error);
        await sleep(RECONNECT_MS);
      }
      void channel?.close();
    }
  }

  /** Catches up, and then sends for a while. Each notice takes whatever queued up during the last. */
  async #round(channel: Channel): Promise<void> {
    await this.#catchUp();
    const over = AbortSignal.timeout(CATCH_UP_MS);
    over.onabort = () => this.#woken.resolve();
    while (this.#isClosed ? this.#unsent.size > 0 : !over.aborted) {
      this.#woken = deferred();
      const entries = [...this.#unsent].slice(0, ENTRIES_PER_NOTICE);
      for (const [issueId] of entries) this.#unsent.delete(issueId);
      await (entries.length > 0 ? channel.send(JSON.stringify(entries)) : this.#woken.promise);
    }
    // Only a query shows that a quiet connection still lives.
    await channel.send("[]");
  }

  async #catchUp(): Promise<void> {
    const { db, changes } = this.#context;
    const cursor = fromNow(-OVERLAP_MS);
    const changed = changes.listenerCount("state") > 0 ? await issuesChangedSince(db, this.#cursor) : [];
    for (const issueId of new Set([...changes.followed, ...changed.map(({ id }) => id)]))
      changes.hear(issueId, "state");
    this.#cursor = cursor;
  }
}
