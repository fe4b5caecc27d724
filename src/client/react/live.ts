// Hooks that follow the server. They catch up by themselves after a cut.
import { useEffect, useState } from "react";
import type { Notes, RequestView } from "../../protocol/people.ts";
import type { StoredEvent } from "../../protocol/prp/event.ts";
import { pendingRequests } from "../../protocol/requests.ts";
import type { IssueRow, IssueView } from "../../protocol/views.ts";
import type { BulldogClient } from "../client.ts";
import { type Row, RowFolder } from "../rows.ts";
import { useClient, useQuery } from "./context.tsx";

const RETRY_MS = 500;

export type Connection = "connecting" | "live" | "lost";

interface Live {
  connection: Connection;
  /** A refusal that waiting cannot mend, such as `unauthorized` or `not_found`. */
  error?: Error;
}

export interface Issues extends Live {
  /** Newest first. Undefined until the first rows come. */
  issues?: IssueRow[];
}

export interface Thread extends Live {
  issue?: IssueView;
  rows: Row[];
  /** Messages from people, and what the agent left to be read. */
  notes?: Notes;
  /** What waits for a person's answer. */
  requests?: RequestView[];
  /** Present while there are events before the first row. */
  loadEarlier?(): void;
}

type Update<State> = (change: Partial<State>) => void;
type Follower = (signal: AbortSignal) => Promise<void>;

/** A browser allows a host six connections across all tabs, so a hidden tab gives its streams up. */
function followWhileVisible(follow: Follower, update: Update<Live>): () => void {
  let current: AbortController | undefined;
  const start = (signal: AbortSignal): void => {
    if (signal.aborted) return;
    follow(signal).catch((error: Error & { code?: string }) => {
      if (signal.aborted) return;
      if (error.code && error.code !== "server_unreachable") return update({ error });
      update({ connection: "lost" });
      setTimeout(start, RETRY_MS, signal);
    });
  };
  const sync = (): void => {
    current?.abort();
    current = new AbortController();
    if (!document.hidden) start(current.signal);
  };
  sync();
  document.addEventListener("visibilitychange", sync);
  return () => {
    document.removeEventListener("visibilitychange", sync);
    current?.abort();
  };
}

function issueFollower(client: BulldogClient, update: Update<Issues>): Follower {
  const known = new Map<string, IssueRow>();
  return async (signal) => {
    for await (const news of client.followIssues({ signal })) {
      if (signal.aborted) return;
      if (news.type === "disconnected") {
        update({ connection: "lost" });
        continue;
      }
      for (const issue of news.issues) known.set(issue.id, issue);
      const issues = [...known.values()].sort(
        (a, b) => Number(a.createdAt < b.createdAt) - Number(a.createdAt > b.createdAt),
      );
      update({ issues, connection: "live" });
    }
  };
}

/** Starts from the latest page of events, so that a long run opens as fast as a short one. */
function threadFollower(client: BulldogClient, name: string, update: Update<Thread>): Follower {
  let events: StoredEvent[] = [];
  let folder = new RowFolder();
  let cursor: string | undefined;
  const load = async (before?: string, signal?: AbortSignal): Promise<void> => {
    const page = await client.eventPage(name, before);
    if (signal?.aborted) return;
    cursor ??= page.cursor;
    events = page.events.concat(events);
    folder = new RowFolder();
    let isLoading = false;
    const loadEarlier = (): void => {
      if (isLoading) return;
      isLoading = true;
      load(page.earlier ?? undefined).catch(() => {
        isLoading = false;
      });
    };
    update({ rows: folder.add(events), loadEarlier: page.earlier ? loadEarlier : undefined });
  };
  return async (signal) => {
    if (cursor === undefined) await load(undefined, signal);
    for await (const news of client.follow(name, { after: cursor, signal })) {
      if (signal.aborted) return;
      if (news.type === "events") {
        cursor = news.cursor;
        events.push(...news.events);
        update({ rows: folder.add(news.events) });
      } else update(news.type === "issue" ? { issue: news.issue, connection: "live" } : { connection: "lost" });
    }
  };
}

/** What a follower has found. Another client or `name` starts again from `initial`, with nothing of the last one's. */
function useLive<State extends Live>(
  initial: State,
  follower: (client: BulldogClient, update: Update<State>) => Follower,
  name?: string,
): State {
  const client = useClient();
  const [state, setState] = useState(initial);
  useEffect(() => {
    let isCurrent = true;
    const update = (change: Partial<State | Live>): unknown =>
      isCurrent && setState((before) => ({ ...before, ...change }));
    const stop = followWhileVisible(follower(client, update), update);
    return () => {
      isCurrent = false;
      stop();
      setState(initial);
    };
  }, [client, name]);
  return state;
}

const NO_THREAD: Thread = { connection: "connecting", rows: [] };

/** Every issue, kept up to date. */
export const useIssues = (): Issues => useLive<Issues>({ connection: "connecting" }, issueFollower);

/** One issue and the rows of its transcript, kept up to date. */
export function useThread(name: string): Thread {
  const state = useLive(NO_THREAD, (client, update) => threadFollower(client, name, update), name);
  const { issue } = state;
  const { data } = useQuery(async (client) => issue && client.notes(issue.id), issue);
  return issue ? { ...state, notes: data, requests: pendingRequests(issue.interactions) } : state;
}
