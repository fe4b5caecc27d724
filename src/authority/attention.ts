// Routes an agent's request for help to the cheapest party that has the authority to settle it.
import type {
  AttentionClass,
  AttentionHint,
  AttentionRoute,
  CanonicalRequest,
  Capability,
  FamilyBudget,
  RouteAttempt,
  Routing,
} from "../protocol/attention.ts";
import { BOARD, type Contract } from "../protocol/contract.ts";
import { clip } from "../protocol/text.ts";

const HOUR_MS = 3_600_000;
const RETRY_DELAYS_MS = [30_000, 120_000];
const MAX_ANSWER_CHARACTERS = 16_000;
const MAX_AGENTS = 2;
const MAX_TRANSITIONS = 6;

const CLASSES: Record<Capability, [AttentionClass, CanonicalRequest["minimumAuthority"]]> = {
  context_lookup: ["information", "none"],
  retry: ["transient_recovery", "none"],
  domain_expertise: ["expertise", "agent_recommendation"],
  credential_grant: ["credential", "board_user"],
  governed_approval: ["governed_action", "governed_approval"],
  subjective_decision: ["subjective_judgment", "board_user"],
  external_action: ["external_action", "authorized_agent_action"],
  review: ["policy_review", "board_user"],
};

/** PRP's shorter form of a request gives a `kind` and no capability. */
const KINDS = new Map<string | undefined, Capability>([
  ["review", "review"],
  ["approval", "governed_approval"],
  ["credential", "credential_grant"],
  ["external_action", "external_action"],
  ["agent_handoff", "domain_expertise"],
]);

export const isApproval = (request: CanonicalRequest): boolean =>
  request.class === "governed_action" || request.class === "policy_review";

const isForPeople = ({ minimumAuthority }: CanonicalRequest): boolean =>
  minimumAuthority === "board_user" || minimumAuthority === "governed_approval";

/** Folds case, spacing and punctuation, so that a question typed another way is the same question. */
function fold(text: string): string {
  return ` ${text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim()} `;
}

/** What the request touches outranks what the agent calls it. */
export function canonicalize(hint: AttentionHint, { governedGates }: Contract): CanonicalRequest {
  const asked = hint.requestedCapability ?? KINDS.get(hint.kind) ?? "subjective_decision";
  const isGated = governedGates.some(({ kind }) => kind === hint.action);
  const isSecret = hint.resource?.startsWith("secret:");
  const [derived, minimumAuthority] = CLASSES[isGated ? "governed_approval" : isSecret ? "credential_grant" : asked];
  const { choices, action, resource, scope, evidenceRefs, urgency, expiresAt, responsePolicy } = hint;
  return {
    ...{ choices, action, resource, scope, evidenceRefs, urgency, expiresAt, responsePolicy },
    class: derived,
    minimumAuthority,
    question: hint.question ?? hint.summary,
    isIdempotent: hint.idempotent === true,
    targetClass: hint.target?.ownerClass ?? "board_user",
    targetAgentId: hint.target?.agentId ?? hint.targetAgentId,
  };
}

/** What requests of one family have in common. */
export function familyOf({ class: kind, action, resource, targetClass, question }: CanonicalRequest): unknown[] {
  return [kind, action ?? null, resource ?? null, targetClass, fold(question)];
}

export function expiryOf({ urgency, expiresAt }: CanonicalRequest, nowMs: number): string {
  const usual = nowMs + (urgency === "high" ? 4 : 24) * HOUR_MS;
  const asked = expiresAt && Date.parse(expiresAt) > nowMs ? Date.parse(expiresAt) : usual;
  return new Date(Math.min(asked, nowMs + 7 * 24 * HOUR_MS)).toISOString();
}

/** A text that may hold an answer. `version` cites it, and changes when the text does. */
interface Source {
  resource: string;
  version: string;
  text: string;
}

/** Who and what could settle a request. */
export interface Resolvers {
  documents: Source[];
  /** The names of the variables that the issue was given. */
  variables: string[];
  /** A person's earlier answer to the same family. */
  earlierAnswer: Source | undefined;
  /** The company's other agents that may be given work. */
  agents: { id: string; expertise: string[] }[];
}

type Found = Partial<Routing> & { resolver: string | null; used: Partial<FamilyBudget> };
type Finder = (request: CanonicalRequest, resolvers: Resolvers, budget: FamilyBudget) => Found | undefined;

function sourcesFor(request: CanonicalRequest, { documents, variables, earlierAnswer }: Resolvers): Source[] {
  // Advice never stands in for approval, and neither does the approval of an earlier request.
  if (isApproval(request)) return [];
  const earlier = earlierAnswer ? [earlierAnswer] : [];
  if (request.class === "credential") {
    const name = variables.find((each) => request.resource === `secret:${each}`);
    const text = `It is in the environment variable ${name}.`;
    return name ? [{ resource: `secret:${name}`, version: `secret:${name}`, text }] : [];
  }
  if (request.class !== "information" && request.class !== "expertise") return earlier;
  const question = fold(request.question);
  return [
    ...earlier,
    ...documents.filter((each) => each.resource === request.resource || fold(each.text).includes(question)),
  ];
}

const fromContext: Finder = (request, resolvers, { sources, transitions }) => {
  const source = sourcesFor(request, resolvers).find(({ version }) => !sources.includes(version));
  if (!source) return undefined;
  const used = { sources: [...sources, source.version], transitions };
  return { state: "resolved", resolver: source.version, answer: clip(source.text, MAX_ANSWER_CHARACTERS), used };
};

/** The server never runs an agent's action. It wakes the agent after a pause, to try again in its own sandbox. */
const byRetry: Finder = (request, _, { retries }) => {
  const delayMs = RETRY_DELAYS_MS[retries];
  if (request.class !== "transient_recovery" || !request.isIdempotent || !delayMs) return undefined;
  return { state: "resolved", resolver: null, delayMs, used: { retries: retries + 1 } };
};

const toAgent: Finder = (request, resolvers, { agents }) => {
  if (isForPeople(request) || agents.length >= MAX_AGENTS) return undefined;
  const { question, resource = "", targetAgentId } = request;
  const topic = fold(`${question} ${resource}`);
  const qualified = resolvers.agents.filter(
    ({ id, expertise }) => !agents.includes(id) && expertise.some((subject) => topic.includes(fold(subject))),
  );
  const agent = qualified.find(({ id }) => id === targetAgentId) ?? qualified[0];
  return agent && { resolver: agent.id, used: { agents: [...agents, agent.id] } };
};

const toBoard: Finder = (request) => (isForPeople(request) ? { resolver: BOARD, used: {} } : undefined);

const ROUTES: [AttentionRoute, Finder, string][] = [
  ["context", fromContext, "attention_resolved_from_context"],
  ["retry", byRetry, "attention_retry_scheduled"],
  ["agent", toAgent, "attention_agent_resolvable"],
  ["board", toBoard, "attention_requires_human_authority"],
];

export const UNUSED: FamilyBudget = { sources: [], retries: 0, agents: [], transitions: 0 };

interface Routed {
  routing: Routing;
  attempts: RouteAttempt[];
  budget: FamilyBudget;
}

/** Tries each route in order, and logs every one that it takes or skips. */
export function routeRequest(request: CanonicalRequest, resolvers: Resolvers, budget: FamilyBudget): Routed {
  const attempts: RouteAttempt[] = [];
  const nowhere: Routing = { state: "exhausted", route: "recovery", resolver: BOARD, answer: null, delayMs: 0 };
  for (const [route, find, code] of ROUTES) {
    const isSpent = route !== "context" && budget.transitions >= MAX_TRANSITIONS;
    const found = isSpent ? undefined : find(request, resolvers, budget);
    if (!found) {
      const why = isSpent ? "attention_budget_exhausted" : "attention_no_valid_route";
      attempts.push({ route, outcome: "skipped", code: why, resolver: null });
      continue;
    }
    const { used, ...routing } = found;
    return {
      routing: { ...nowhere, state: "routed", route, ...routing },
      attempts: [...attempts, { route, outcome: "taken", code, resolver: found.resolver }],
      budget: { ...budget, transitions: budget.transitions + 1, ...used },
    };
  }
  attempts.push({ route: "recovery", outcome: "taken", code: "attention_budget_exhausted", resolver: BOARD });
  return { routing: nowhere, attempts, budget };
}
