// Stores the server's own version of each request in a report, and routes it.
import { canonicalize, expiryOf, familyOf, type Resolvers, routeRequest, UNUSED } from "../../authority/attention.ts";
import { attentionHints, type CanonicalRequest, type Routing } from "../../protocol/attention.ts";
import { type Facts, isTerminal } from "../../protocol/authority.ts";
import { canonicalJson, digest } from "../../protocol/canonical.ts";
import type { IssueSpec } from "../../protocol/issue.ts";
import {
  addRequest,
  familyBudget,
  listRequests,
  logAttempts,
  noted,
  type Request,
  saveFamilyBudget,
} from "../../store/decisions/attention.ts";
import { listColleagues, listSources } from "../../store/decisions/resolvers.ts";
import { ownerOf } from "../../store/rows.ts";
import { listRuns } from "../../store/runs/runs.ts";
import type { Held } from "./arbitrate.ts";

const UNROUTED: Routing = { state: "pending", route: null, resolver: null, answer: null, delayMs: 0 };

async function resolversFor({ db, issue }: Held, family: Request[]): Promise<Resolvers> {
  const { env, secrets }: IssueSpec = JSON.parse(issue.spec_json);
  const answered = family.findLast(({ waits_on, answer_json }) => waits_on && answer_json !== "null");
  return {
    documents: await listSources(db, issue.id),
    variables: [...env, ...secrets],
    earlierAnswer: answered && {
      resource: "",
      version: `answer:${answered.id}`,
      text: JSON.parse(answered.answer_json),
    },
    agents: await listColleagues(db, issue),
  };
}

async function raise(held: Held, { contract }: Facts, runId: string, request: CanonicalRequest): Promise<void> {
  const { db, issue } = held;
  const place = [issue.company_id, issue.id, contract.revision];
  const [fingerprint, family] = [await digest([place, runId, request]), await digest([place, familyOf(request)])];
  const relatives = (await listRequests(db, issue.id)).filter((each) => each.family === family);
  if (relatives.some((each) => each.fingerprint === fingerprint)) return;
  const last = relatives.at(-1);
  const isSame =
    canonicalJson(last && JSON.parse(last.request_json).evidenceRefs) === canonicalJson(request.evidenceRefs);
  const toRow = ({ answer, delayMs, ...routing }: Routing, canonical_id: string | null = null): Request => ({
    ...ownerOf(issue),
    ...{ ...routing, fingerprint, family, canonical_id },
    id: crypto.randomUUID(),
    run_id: runId,
    class: request.class,
    request_json: canonicalJson(request),
    version: (last?.version ?? 0) + (isSame ? 0 : 1),
    answer_json: JSON.stringify(answer),
    delay_ms: delayMs,
    waits_on: null,
    expires_at: expiryOf(request, Date.now()),
  });
  if (request.responsePolicy === "record_only") return addRequest(db, toRow(UNROUTED), []);
  const open = relatives.find(({ state }) => state === "routed");
  if (open) {
    const twin = toRow({ ...UNROUTED, state: "superseded" }, open.id);
    return addRequest(db, twin, [noted("attention_duplicate_suppressed")]);
  }
  const used = (await familyBudget(db, issue.company_id, family)) ?? UNUSED;
  const { routing, attempts, budget } = routeRequest(request, await resolversFor(held, relatives), used);
  const row = toRow(routing);
  const isNarrowed = request.scope === "task_wide" && routing.state === "resolved";
  await addRequest(db, row, isNarrowed ? [...attempts, noted("attention_scope_narrowed")] : attempts);
  await saveFamilyBudget(db, row, budget);
}

/** A retry worked if the run that it woke did not ask again. */
async function noteRetries({ db, issue, run }: Held): Promise<void> {
  if (run?.wake !== "yield") return;
  const requests = await listRequests(db, issue.id);
  const before = (await listRuns(db, issue.id)).find(({ number }) => number === run.number - 1);
  for (const request of requests.filter(({ run_id, route }) => run_id === before?.id && route === "retry"))
    if (!requests.some(({ run_id, family }) => run_id === run.id && family === request.family))
      await logAttempts(db, request, [noted("attention_retry_succeeded")]);
}

/** Returns true if the report had any requests. */
export async function routeAttention(held: Held, facts: Facts): Promise<boolean> {
  const { run, contract } = facts;
  if (!run?.result || run.rejection || run.runState !== "succeeded" || run.cancelScope) return false;
  if (isTerminal(facts.issue.status)) return false;
  const hints = attentionHints.parse(run.result.attentionRequests);
  for (const hint of hints) await raise(held, facts, run.id, canonicalize(hint, contract));
  await noteRetries(held);
  return hints.length > 0;
}
