// Asking for help: what an agent sends, what the server makes of it, and the questions that reach a person.
import * as z from "zod";
import { canonicalJson } from "./canonical.ts";
import { name, timestamp, upTo } from "./prp/fields.ts";

export const capability = z.enum([
  "context_lookup",
  "retry",
  "domain_expertise",
  "credential_grant",
  "governed_approval",
  "subjective_decision",
  "external_action",
  "review",
]);
export type Capability = z.infer<typeof capability>;

/** One entry of a report's `attentionRequests`. Every field is a hint; the server derives who may answer. */
const attentionHint = z.looseObject({
  id: name(160).optional(),
  dedupeKey: name(240).optional(),
  requestedCapability: capability.optional(),
  kind: name(80).optional(),
  summary: name(4000),
  question: name(4000).optional(),
  choices: z.array(name(1000)).max(32).optional(),
  action: name(240).optional(),
  resource: name(240).optional(),
  /** The action can safely be tried again. */
  idempotent: z.boolean().optional(),
  target: z
    .looseObject({ ownerClass: name(40).optional(), companyId: name(160).optional(), agentId: name(160).optional() })
    .optional(),
  targetAgentId: name(160).optional(),
  scope: z.enum(["current_turn", "current_track", "task_wide"]).default("current_track"),
  evidenceRefs: z.array(upTo(240)).max(50).default([]),
  urgency: z.enum(["normal", "high"]).default("normal"),
  expiresAt: timestamp.optional(),
  responsePolicy: z
    .enum(["wake_current_turn", "wake_assignee", "resume_track", "record_only"])
    .default("wake_assignee"),
});
export type AttentionHint = z.infer<typeof attentionHint>;

const keyOf = ({ dedupeKey, id }: AttentionHint): string | undefined => dedupeKey ?? id;

export const attentionHints = z
  .array(attentionHint)
  .max(10)
  .refine(
    (hints) =>
      hints.every(
        (hint) =>
          !keyOf(hint) || canonicalJson(hints.find((each) => keyOf(each) === keyOf(hint))) === canonicalJson(hint),
      ),
    "attention_identity_conflict: two different requests have the same key",
  );

export type AttentionClass =
  | "information"
  | "transient_recovery"
  | "expertise"
  | "credential"
  | "governed_action"
  | "subjective_judgment"
  | "external_action"
  | "policy_review";

/** The server's own version of a request. */
export interface CanonicalRequest
  extends Pick<
    AttentionHint,
    "choices" | "action" | "resource" | "scope" | "evidenceRefs" | "urgency" | "expiresAt" | "responsePolicy"
  > {
  class: AttentionClass;
  minimumAuthority: "none" | "agent_recommendation" | "authorized_agent_action" | "board_user" | "governed_approval";
  question: string;
  isIdempotent: boolean;
  targetClass: string;
  targetAgentId?: string;
}

export const attentionState = z.enum([
  "pending",
  "routed",
  "resolved",
  "expired",
  "superseded",
  "rejected",
  "exhausted",
]);
export type AttentionState = z.infer<typeof attentionState>;
export const attentionRoute = z.enum(["context", "retry", "agent", "board", "recovery"]);
export type AttentionRoute = z.infer<typeof attentionRoute>;

export interface RouteAttempt {
  route: AttentionRoute | null;
  outcome: "taken" | "skipped" | "noted";
  code: string;
  resolver: string | null;
}

/** What a family of equivalent requests has used up. */
export interface FamilyBudget {
  /** The versions of sources that have already been served as an answer. */
  sources: string[];
  retries: number;
  agents: string[];
  transitions: number;
}

/** Where a request was sent. */
export interface Routing {
  state: AttentionState;
  route: AttentionRoute | null;
  /** The source that answered it, or the agent or person who is to. */
  resolver: string | null;
  answer: string | null;
  delayMs: number;
}

export type InteractionPolicy = "none" | "wake_assignee" | "wake_assignee_on_accept";
export type InteractionState = "pending" | "accepted" | "rejected" | "expired" | "withdrawn";

/** A typed question to a person. An approval is one of kind `approval`, and a reviewer's verdict one of kind `review`. */
export interface NewInteraction {
  kind: string;
  title: string;
  prompt: string;
  payload?: unknown;
  policy?: InteractionPolicy;
  /** The only person who may answer. Absent means anyone. */
  owner?: string;
  /** The governed gate that an approval opens. */
  gate?: string;
  /** The attention request that it puts to a person. */
  attentionId?: string;
  expiresAt?: string;
}

export interface Answer {
  outcome: "accepted" | "rejected";
  response?: unknown;
  /** The answer as the agent will read it. */
  text?: string;
  by?: string;
}

export interface InteractionView extends NewInteraction {
  id: string;
  issueId: string;
  runId: string | null;
  policy: InteractionPolicy;
  owner: string;
  state: InteractionState;
  answer: Answer | null;
  createdAt: string;
}
