import { setImmediate as nextTurn } from "node:timers/promises";
import { stream } from "hono/streaming";
import * as z from "zod";
import { log } from "../../host/log.ts";
import { deferred } from "../../protocol/deferred.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { IssueView } from "../../protocol/views.ts";
import { readActivity } from "../../store/issues/activity.ts";
import { loadIssueView } from "../../store/issues/views.ts";
import { findIssue } from "../../store/rows.ts";
import { type EventLine, mayGoOn, readEvents } from "../../store/runs/events.ts";
import type { Row } from "../../store/tables.ts";
import { type Call, type Route, route } from "./route.ts";

const PAGE = 500;
const HEARTBEAT_MS = 15_000;
const RECHECK_MS = 1000;
const CURSOR = /^(\d{1,9}):(\d{1,15})$/;

/** The number of a run, and the last `seq` of it that the client has. */
type Cursor = { run: number; seq: number };

export interface Feed {
  readonly aborted: boolean;
  write(text: string): Promise<unknown>;
  onAbort(listener: () => void): void;
}

export function parseCursor(text: string): Cursor {
  const [, run, seq] = CURSOR.exec(text) ?? [];
  if (!run) throw new BulldogError("bad_request", "A cursor is a run's number and a seq, such as 1:250.");
  return { run: Number(run), seq: Number(seq) };
}

export const storedEventJson = ({ seq, event_json }: EventLine): string => `${event_json.slice(0, -1)},"seq":${seq}}`;

/** Answers with server-sent events for as long as `send` runs. */
export function serveFeed({ http, changes }: Call<unknown>, send: (feed: Feed) => Promise<void>): Response {
  http.header("content-type", "text/event-stream");
  http.header("cache-control", "no-store");
  return stream(http, async (feed) => {
    const heartbeat = setInterval(() => feed.write(":\n\n"), HEARTBEAT_MS);
    // A token may be revoked on any replica. While the database is away, a stream has nothing to send anyway.
    const recheck = async (): Promise<unknown> =>
      (await http
        .get("isAdmitted")()
        .catch(() => true)) || feed.abort();
    const guard = setInterval(recheck, RECHECK_MS);
    const leave = (): void => feed.abort();
    changes.on("leaving", leave);
    await send(feed).catch((error) => log("A live stream ended", error));
    changes.off("leaving", leave);
    clearInterval(heartbeat);
    clearInterval(guard);
  });
}

/** Reads from the store as fast as the client takes it, so a slow reader costs no memory and misses nothing. */
async function sendEvents({ db }: Call<unknown>, issue: IssueView, cursor: Cursor, feed: Feed): Promise<void> {
  for (const run of issue.runs.filter(({ number }) => number >= cursor.run)) {
    if (run.number > cursor.run) Object.assign(cursor, { run: run.number, seq: 0 });
    while (!feed.aborted) {
      const lines = await readEvents(db, run.id, cursor.seq, PAGE);
      cursor.seq = lines.at(-1)?.seq ?? cursor.seq;
      const events = lines.map(storedEventJson);
      if (events.length > 0)
        await feed.write(`event: events\nid: ${cursor.run}:${cursor.seq}\ndata: [${events.join(",")}]\n\n`);
      if (!mayGoOn(lines, PAGE)) break;
      await nextTurn();
    }
  }
}

/** Each entry of the activity log goes out under its own name. Returns the last `seq` sent. */
async function sendActivity({ db }: Call<unknown>, issueId: string, after: number, feed: Feed): Promise<number> {
  const entries = await readActivity(db, issueId, after, PAGE);
  for (const entry of entries) await feed.write(`event: ${entry.action}\ndata: ${JSON.stringify(entry)}\n\n`);
  return entries.at(-1)?.seq ?? after;
}

async function follow(call: Call<unknown>, row: Row<"issues">, cursor: Cursor, feed: Feed): Promise<void> {
  const issueId = row.id;
  let activitySeq = row.activity_seq;
  const { db, changes, companyId } = call;
  let woken = deferred();
  let issue: IssueView | undefined;
  let isStale = true;
  let told = "";
  const wake = (change: "events" | "state"): void => {
    isStale ||= change === "state";
    woken.resolve();
  };
  const sayStopping = (): void => void feed.write("event: stopping\ndata: {}\n\n");
  changes.on(`issue:${issueId}`, wake).on("stopping", sayStopping);
  feed.onAbort(() => woken.resolve());
  try {
    while (!feed.aborted) {
      woken = deferred();
      const isNews = isStale;
      isStale = false;
      // The issue is read before its events and sent after them, so a verdict never overtakes its evidence.
      if (isNews || !issue) issue = await loadIssueView(db, companyId, issueId);
      await sendEvents(call, issue, cursor, feed);
      if (isNews) activitySeq = await sendActivity(call, issueId, activitySeq, feed);
      const view = isNews ? JSON.stringify(issue) : told;
      if (view !== told) await feed.write(`event: issue\ndata: ${view}\n\n`);
      told = view;
      await woken.promise;
    }
  } finally {
    changes.off(`issue:${issueId}`, wake).off("stopping", sayStopping);
  }
}

export const issueStream: Route = route({
  method: "get",
  path: "/issues/:id/stream",
  summary: "Server-sent `events` (arrays of PRP events) and `issue` updates. Resumes from `after` or Last-Event-ID",
  input: z.object({ after: z.string().optional() }),
  produces: "text/event-stream",
  async handle(call) {
    const { db, companyId, id, input, http } = call;
    const cursor = parseCursor(http.req.header("last-event-id") ?? input.after ?? "1:0");
    const issue = await findIssue(db, companyId, id);
    return serveFeed(call, (feed) => follow(call, issue, cursor, feed));
  },
});
