import { hash } from "node:crypto";
import { Readable } from "node:stream";
import * as z from "zod";
import { type Action, actionRequest } from "../../protocol/actions.ts";
import { newIssue } from "../../protocol/issue.ts";
import { newRace } from "../../protocol/race.ts";
import { listIssues, loadIssueView } from "../../store/issues/views.ts";
import { hasIssue } from "../../store/rows.ts";
import { streamDiff } from "../../workspace/deliver.ts";
import { storeWith } from "../fleet/objects.ts";
import { type Opening, openIssues } from "../issues/open-issue.ts";
import { viewRace } from "../issues/races.ts";
import { act } from "../people/actions.ts";
import { type Call, queryNumber, type Route, route, signed } from "./route.ts";
import { screenSpec } from "./screen.ts";
import { issueStream } from "./stream.ts";

const MAX_ISSUE_PAGE = 10_000;

const ACTIONS: Record<Action, string> = {
  approve: "Accept work that is in review",
  reject: "Send work that is in review back to the agent, with a fresh set of attempts",
  retry: "Start a stopped issue again, with a fresh set of attempts",
  reassess: "Judge the latest result again, under the current contract",
  status: "Set an issue's status on a person's word",
  cancel:
    "Cancel a turn, a run or, by default, the issue. One that is running shows as cancelled once its processes are gone",
};

/** The primary key then makes sure that no key yields two issues. */
function issueIdFor(companyId: string, idempotencyKey: string): string {
  const digest = hash("sha256", `${companyId} ${idempotencyKey}`);
  return digest.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-8$3-8$4-$5");
}

/** Returns the first one's id. */
async function open(call: Call<unknown>, openings: Opening[]): Promise<string> {
  const screened = openings.map((each) => ({ ...each, spec: screenSpec(each.spec, each.variables) }));
  return (await openIssues(call, call.companyId, screened))[0] as string;
}

export const issueRoutes: Route[] = [
  route({
    method: "post",
    path: "/issues",
    summary: "Make an issue and queue its first run",
    input: newIssue,
    async handle(call) {
      const { db, companyId, input, http } = call;
      const id = input.idempotencyKey && issueIdFor(companyId, input.idempotencyKey);
      try {
        return http.json(await loadIssueView(db, companyId, await open(call, [{ ...input, id }])), 201);
      } catch (error) {
        if (id && (await hasIssue(db, companyId, id))) return loadIssueView(db, companyId, id);
        throw error;
      }
    },
  }),
  route({
    method: "post",
    path: "/races",
    summary: "Make an issue for each entrant, under the first one's limits. The first verified one cancels the rest",
    input: newRace,
    handle: async (call) =>
      call.http.json(await viewRace(call.db, call.companyId, await open(call, call.input.entrants)), 201),
  }),
  route({
    method: "get",
    path: "/issues/:id/race",
    summary: "The race that an issue is in, with its entrants and its winner",
    handle: ({ db, companyId, id }) => viewRace(db, companyId, id),
  }),
  route({
    method: "get",
    path: "/issues",
    summary: "List issues, newest first",
    input: z.object({ limit: queryNumber(100), offset: queryNumber(0) }),
    handle: ({ db, companyId, input }) =>
      listIssues(db, companyId, { ...input, limit: Math.min(input.limit, MAX_ISSUE_PAGE) }),
  }),
  route({
    method: "get",
    path: "/issues/:id",
    summary: "An issue, by id or key, with its runs and its verdict",
    handle: ({ db, companyId, id }) => loadIssueView(db, companyId, id),
  }),
  issueStream,
  route({
    method: "get",
    path: "/issues/:id/diff",
    summary: "The agent's saved work as a git patch",
    produces: "text/x-diff",
    async handle(call) {
      const { db, companyId, id, http } = call;
      const { spec, summary } = await loadIssueView(db, companyId, id);
      const { storeId, base } = spec.workspace;
      const head = summary.commit ?? base;
      const patch = Readable.from(streamDiff(await storeWith(call, { companyId, storeId }, [base, head]), base, head));
      return http.body(Readable.toWeb(patch) as ReadableStream, 200, { "content-type": "text/x-diff" });
    },
  }),
  ...Object.entries(ACTIONS).map(([action, summary]) =>
    route({
      method: "post",
      path: `/issues/:id/${action}`,
      summary,
      input: actionRequest,
      handle: (call) => act(call, call.companyId, call.id, action as Action, signed(call)),
    }),
  ),
];
