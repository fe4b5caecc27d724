import type { Generated } from "kysely";
import type { AttentionClass, AttentionRoute, AttentionState, RouteAttempt } from "../../protocol/attention.ts";
import type { Effect, FinalizationPhase, ReasonCode } from "../../protocol/authority.ts";
import type { ApplicationState, DeliveryState } from "../../protocol/decisions.ts";
import type { IssueStatus } from "../../protocol/issue.ts";
import type { Owned } from "./issues.ts";

export interface DecisionTables {
  work_assessments: Owned & {
    id: string;
    run_id: string | null;
    assessment_json: string;
    input_digest: string;
    supersedes_assessment_id: string | null;
  };
  status_decisions: Owned & {
    id: string;
    assessment_id: string;
    run_id: string | null;
    decision_version: number;
    from_status: IssueStatus;
    to_status: IssueStatus;
    status_version_before: number;
    reason_code: ReasonCode;
    decision_json: string;
    decision_digest: string;
    supersedes_decision_id: string | null;
    application_state: ApplicationState;
  };
  status_decision_effects: Owned & {
    decision_id: string;
    ordinal: number;
    effect_kind: Effect["kind"];
    target_id: string;
    idempotency_key: string;
    delivery_state: DeliveryState;
    attempts: Generated<number>;
  };
  native_run_finalizations: Owned & {
    run_id: string;
    phase: FinalizationPhase;
    /** The runner's completion, less its result. */
    completion_json: string;
    fingerprint: string;
    result_id: string | null;
    /** How many attempts have failed. */
    attempt: Generated<number>;
    next_attempt_at: string | null;
    failure_json: string | null;
    lease_owner: string | null;
    lease_expires_at: string | null;
    workspace_status: "succeeded" | "failed" | null;
    workspace_failure_json: string | null;
    assessment_id: string | null;
    decision_id: string | null;
  };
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
