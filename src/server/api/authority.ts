// The read API of status authority, and the one write that it has: a new revision of a contract.
import * as z from "zod";
import { attentionRoute, attentionState } from "../../protocol/attention.ts";
import { type Contract, contractTerms } from "../../protocol/contract.ts";
import type { Page } from "../../protocol/decisions.ts";
import { BulldogError } from "../../protocol/errors.ts";
import {
  listAttention,
  listDecisions,
  listObservations,
  loadFinalizationView,
} from "../../store/decisions/decision-views.ts";
import { readActivity } from "../../store/issues/activity.ts";
import { listContracts } from "../../store/issues/contracts.ts";
import { findIssue, readTogether } from "../../store/rows.ts";
import { findRun } from "../../store/runs/runs.ts";
import { type Db, now } from "../../store/tables.ts";
import { reviseContract } from "../people/actions.ts";
import { type Call, queryNumber, type Route, route } from "./route.ts";

/** PostgreSQL refuses to compare an `integer` column with more. */
const MAX_INTEGER = 2 ** 31 - 1;

const upTo = (usual: number, most: number): z.ZodType<number> => queryNumber(usual).transform((n) => Math.min(n, most));
const paging = { offset: queryNumber(0), runId: z.string().optional() };

function page<T>(
  { db, companyId, id }: Call<unknown>,
  list: (tx: Db, issueId: string) => Promise<T[]>,
): Promise<Page<T>> {
  return readTogether(db, async (tx) => ({
    asOf: now(),
    items: await list(tx, (await findIssue(tx, companyId, id)).id),
  }));
}

function only<T>({ asOf, items: [first] }: Page<T>, what: string): T & { asOf: string } {
  if (!first) throw new BulldogError("not_found", `The issue has no ${what}.`);
  return { ...first, asOf };
}

function contracts(call: Call<unknown>): Promise<Page<Contract>> {
  return page(call, async (tx, id) => (await listContracts(tx, id)).map((row) => JSON.parse(row.contract_json)));
}

export const authorityRoutes: Route[] = [
  route({
    method: "get",
    path: "/issues/:id/completion-contracts",
    summary: "The revisions of an issue's contract, newest first",
    handle: contracts,
  }),
  route({
    method: "get",
    path: "/issues/:id/completion-contracts/current",
    summary: "What must be true for an issue to be done",
    handle: async (call) => only(await contracts(call), "contract"),
  }),
  route({
    method: "post",
    path: "/issues/:id/completion-contracts",
    summary: "Replace the terms of an issue's contract, as its next revision. The checks stay",
    input: contractTerms,
    async handle(call) {
      await reviseContract(call, (await findIssue(call.db, call.companyId, call.id)).id, call.input);
      return only(await contracts(call), "contract");
    },
  }),
  route({
    method: "get",
    path: "/issues/:id/status-decisions",
    summary: "An issue's decisions, newest first, 100 at most",
    input: z.object({ ...paging, limit: upTo(20, 100), includeSuperseded: z.stringbool().default(false) }),
    handle: (call) => page(call, (tx, id) => listDecisions(tx, id, call.input)),
  }),
  route({
    method: "get",
    path: "/issues/:id/attention-requests",
    summary: "An agent's requests for help, open ones first",
    input: z.object({
      ...paging,
      limit: upTo(25, 100),
      state: attentionState.optional(),
      route: attentionRoute.optional(),
    }),
    handle: (call) => page(call, (tx, id) => listAttention(tx, id, call.input)),
  }),
  route({
    method: "get",
    path: "/issues/:id/attention-requests/:requestId",
    summary: "One request for help",
    async handle(call) {
      const filter = { id: call.http.req.param("requestId"), limit: 1, offset: 0 };
      return only(await page(call, (tx, id) => listAttention(tx, id, filter)), "such request");
    },
  }),
  route({
    method: "get",
    path: "/issues/:id/activity",
    summary: "An issue's activity log after an exclusive cursor, oldest first, 1,000 at most",
    input: z.object({ after: upTo(0, MAX_INTEGER), limit: upTo(200, 1000) }),
    handle: (call) => page(call, (tx, id) => readActivity(tx, id, call.input.after, call.input.limit)),
  }),
  route({
    method: "get",
    path: "/heartbeat-runs/:id/finalization",
    summary: "How far a native run has come towards its decision",
    handle: ({ db, companyId, id }) =>
      readTogether(db, async (tx) => {
        const run = await findRun(tx, companyId, id);
        if (run.runtime_mode !== "native") throw new BulldogError("not_found", "A one-shot run has no finalization.");
        return { ...(await loadFinalizationView(tx, run)), asOf: now() };
      }),
  }),
  route({
    method: "get",
    path: "/observations",
    summary: "Decisions that were only observed, each beside what exit 0 would have implied",
    input: z.object({ ...paging, limit: upTo(100, 100) }),
    handle: async ({ db, companyId, input }) => ({ asOf: now(), items: await listObservations(db, companyId, input) }),
  }),
];
