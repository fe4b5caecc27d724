// The two reads that let a screen open at once however much is stored: the newest first, the rest after.
import { setImmediate as nextTurn } from "node:timers/promises";
import * as z from "zod";
import { deferred } from "../../protocol/deferred.ts";
import type { IssueRow } from "../../protocol/views.ts";
import { listIssues } from "../../store/issues/views.ts";
import { findIssue } from "../../store/rows.ts";
import { MAX_EVENT_PAGE, mayGoOn, readEventsUpTo } from "../../store/runs/events.ts";
import { listRuns } from "../../store/runs/runs.ts";
import { type Call, queryNumber, type Route, route } from "./route.ts";
import { type Feed, parseCursor, serveFeed, storedEventJson } from "./stream.ts";

const FIRST_PAGE = 200;
const LATER_PAGES = 2500;

async function followIssues({ db, changes, companyId }: Call<unknown>, feed: Feed): Promise<void> {
  const changed = new Set<string>();
  let woken = deferred();
  const note = (issueId: string): void => {
    changed.add(issueId);
    woken.resolve();
  };
  const send = (rows: IssueRow[]): Promise<unknown> => feed.write(`event: issues\ndata: ${JSON.stringify(rows)}\n\n`);
  changes.on("state", note);
  feed.onAbort(() => woken.resolve());
  try {
    for (let offset = 0, limit = FIRST_PAGE; !feed.aborted; offset += limit, limit = LATER_PAGES) {
      const rows = await listIssues(db, companyId, { limit, offset });
      await send(rows);
      if (rows.length < limit) break;
      await nextTurn();
    }
    while (!feed.aborted) {
      woken = deferred();
      for (const id of [...changed]) {
        changed.delete(id);
        const rows = await listIssues(db, companyId, id);
        if (rows.length > 0) await send(rows);
      }
      await woken.promise;
    }
  } finally {
    changes.off("state", note);
  }
}

async function pageBefore(call: Call<{ before?: string; limit: number }>): Promise<string> {
  const { db, companyId, id, input } = call;
  const before = input.before === undefined ? { run: Infinity, seq: 0 } : parseCursor(input.before);
  const runs = await listRuns(db, (await findIssue(db, companyId, id)).id);
  let room = Math.min(Math.max(1, input.limit), MAX_EVENT_PAGE);
  let events: string[] = [];
  let earlier: string | null = null;
  let cursor: string | undefined;
  for (const run of runs.filter(({ number }) => number <= before.run).reverse()) {
    const last = Math.min(run.next_event_seq, run.number === before.run ? before.seq : Infinity) - 1;
    const page = await readEventsUpTo(db, run.id, last, room);
    const size = page.length;
    events = [...page.map(storedEventJson), ...events];
    cursor ??= `${run.number}:${Math.max(0, last)}`;
    const isFull = mayGoOn(page, room);
    room -= size;
    if (!isFull) continue;
    if (last > size || run.number > 1) earlier = `${run.number}:${last - size + 1}`;
    break;
  }
  return `{"events":[${events.join(",")}],"earlier":${JSON.stringify(earlier)},"cursor":"${cursor ?? "1:0"}"}`;
}

export const feedRoutes: Route[] = [
  route({
    method: "get",
    path: "/issue-stream",
    summary: "Server-sent `issues`: arrays of rows, first every issue from the newest, then each one that changes",
    produces: "text/event-stream",
    handle: (call) => serveFeed(call, (feed) => followIssues(call, feed)),
  }),
  route({
    method: "get",
    path: "/issues/:id/events",
    summary: "An issue's latest events, or those before an exclusive cursor, 1,000 at most",
    input: z.object({ before: z.string().optional(), limit: queryNumber(MAX_EVENT_PAGE) }),
    handle: async (call) => call.http.body(await pageBefore(call), 200, { "content-type": "application/json" }),
  }),
];
