// The rows of what an issue waits for: people, other issues and routed requests.
import type {
  AttentionClass,
  AttentionRoute,
  AttentionState,
  InteractionPolicy,
  InteractionState,
  RouteAttempt,
} from "../../protocol/attention.ts";
import type { Blocker, WorkProductState } from "../../protocol/authority.ts";
import type { Actor } from "../../protocol/decisions.ts";

export interface Owned {
  company_id: string;
  issue_id: string;
  created_at: string;
}

export interface AuthorityTables {
  interactions: Owned & {
    id: string;
    run_id: string | null;
    revision: number;
    kind: string;
    policy: InteractionPolicy;
    gate: string | null;
    question_json: string;
    state: InteractionState;
    answer_json: string | null;
    expires_at: string | null;
    /** The wake whose message holds the answer. Any other text means that the agent has it already. */
    read_by: string | null;
  };
  dependencies: Owned & { blocker_id: string; kind: Blocker["kind"]; read_by: string | null };
  work_products: Owned & {
    id: string;
    run_id: string | null;
    kind_json: string;
    title_json: string;
    state: WorkProductState;
  };
  activity: Owned & { seq: number; actor: Actor; action: string; detail_json: string };
  attention_requests: Owned & {
    id: string;
    run_id: string;
    class: AttentionClass;
    request_json: string;
    fingerprint: string;
    /** The equivalence fingerprint. */
    family: string;
    version: number;
    canonical_id: string | null;
    state: AttentionState;
    route: AttentionRoute | null;
    resolver: string | null;
    answer_json: string;
    delay_ms: number;
    waits_on: string | null;
    expires_at: string;
  };
  attention_request_attempts: Owned & RouteAttempt & { request_id: string; ordinal: number };
  attention_budgets: Owned & { family: string; budget_json: string };
}
