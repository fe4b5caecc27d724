import { Readable } from "node:stream";
import * as z from "zod";
import { actionRequest } from "../../protocol/actions.ts";
import { newIssue } from "../../protocol/issue.ts";
import { listIssues, loadIssueView } from "../../store/views.ts";
import { streamDiff } from "../../workspace/deliver.ts";
import { type Action, act, openIssue } from "../actions.ts";
import { queryNumber, type Route, route } from "./route.ts";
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

export const issueRoutes: Route[] = [
  route({
    method: "post",
    path: "/issues",
    summary: "Make an issue and queue its first run",
    input: newIssue,
    handle: async (call) =>
      call.http.json(
        await openIssue(call, call.companyId, screenSpec(call.input.spec, call.input.variables), call.input.variables),
        201,
      ),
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
    async handle({ db, home, companyId, id, http }) {
      const { spec, summary } = await loadIssueView(db, companyId, id);
      const { storeId, base } = spec.workspace;
      const patch = Readable.from(streamDiff(home.store(storeId), base, summary.commit ?? base));
      return http.body(Readable.toWeb(patch) as ReadableStream, 200, { "content-type": "text/x-diff" });
    },
  }),
  ...Object.entries(ACTIONS).map(([action, summary]) =>
    route({
      method: "post",
      path: `/issues/:id/${action}`,
      summary,
      input: actionRequest,
      handle: (call) => act(call, call.companyId, call.id, action as Action, call.input),
    }),
  ),
];
