// The rows of the database. Free text is always inside a `*_json` column, where no character needs care.

import type { Generated, Kysely, Selectable } from "kysely";
import type { Basis, Effect, FinalizationPhase, ReasonCode, WaitKind, WakeKind } from "../protocol/authority.ts";
import type { ApplicationState, DeliveryState } from "../protocol/decisions.ts";
import type { IssueStatus } from "../protocol/issue.ts";
import type { CommandType } from "../protocol/prp/command.ts";
import type { RunState } from "../protocol/prp/result.ts";
import type { DelayCode, RuntimeMode } from "../protocol/spend.ts";
import type { AccessTables } from "./schema/access-tables.ts";
import type { AuthorityTables, Owned } from "./schema/authority-tables.ts";
import type { FleetTables } from "./schema/fleet-tables.ts";
import type { RemoteTables } from "./schema/remote-tables.ts";
import type { SpendTables } from "./schema/spend-tables.ts";
import type { ToolTables } from "./schema/tool-tables.ts";
import type { WebhookTables } from "./schema/webhook-tables.ts";

export interface Tables
  extends FleetTables,
    AccessTables,
    AuthorityTables,
    RemoteTables,
    SpendTables,
    ToolTables,
    WebhookTables {
  schema_version: { version: number };
  companies: { id: string; name: string; created_at: string };
  agents: { id: string; company_id: string; label: string; spec_json: string; created_at: string };
  issues: Omit<Owned, "issue_id"> & {
    id: string;
    key: string;
    title: string;
    agent_id: string;
    harness: string;
    /** The agents that may run the issue, in order: all that the gate needs of its spec. */
    lane_json: string;
    /** The spec's `on`, or "" for the server's default. */
    place: string;
    /** The runner of its latest run, which has its checkout and conversation. */
    runner_id: string | null;
    /** For a delegated issue, the issue at the top of its tree, whose limits it spends. In a race, the first. */
    budget_issue_id: string | null;
    spec_json: string;
    status: IssueStatus;
    status_version: Generated<number>;
    last_status_decision_id: string | null;
    activity_seq: Generated<number>;
    basis: Basis | null;
    /** The run that holds the issue's checkout. It is cleared with that run's decision. */
    checkout_run_id: string | null;
    /** The latest snapshot, and the latest that reached the user's branch. */
    head_commit: string | null;
    published_commit: string | null;
    conversation_json: string | null;
    baseline_json: string | null;
    updated_at: string;
  };
  completion_contracts: Owned & {
    id: string;
    revision: number;
    contract_json: string;
    canonical_sha256: string;
    supersedes_contract_id: string | null;
  };
  wakes: Owned & {
    id: string;
    kind: WakeKind;
    message_json: string;
    not_before: string;
    /** Why the gate does not start it, once it is due. */
    delay_code: DelayCode | null;
    delay_json: string | null;
    state: "queued" | "started" | "cancelled";
  };
  /** What a person must do before an issue can move. */
  waits: Owned & { id: string; kind: WaitKind; owner: string; reason_json: string; state: "open" | "closed" };
  runs: Owned & {
    id: string;
    number: number;
    agent_id: string;
    session_id: string;
    runner_id: string;
    /** Null for a one-shot run. */
    contract_id: string | null;
    wake: WakeKind;
    message_json: string;
    runtime_mode: RuntimeMode;
    runtime_mode_resolver_version: string;
    status: RunState | "running";
    cancel_scope: "run" | "issue" | null;
    failure_json: string | null;
    next_event_seq: Generated<number>;
    input_tokens: Generated<number>;
    output_tokens: Generated<number>;
    cache_read_tokens: Generated<number>;
    cache_write_tokens: Generated<number>;
    cost_usd: number | null;
    active_ms: Generated<number>;
    account: string;
    /** The runner's completion of a one-shot run, which has no native record to hold it. */
    one_shot_json: string | null;
    ended_at: string | null;
    events_removed_at: string | null;
  };
  commands: {
    run_id: string;
    controller_seq: number;
    id: string;
    type: CommandType;
    payload_json: string;
    state: "pending" | "completed" | "rejected" | "indeterminate";
    created_at: string;
  };
  /** For each source of a run's events, the last `source_seq` with none missing before it. */
  event_sources: { run_id: string; source_instance_id: string; contiguous_seq: number; created_at: string };
  run_events: {
    run_id: string;
    seq: number;
    source_instance_id: string;
    source_seq: number;
    source_event_id: string;
    event_json: string;
  };
  native_run_results: Owned & {
    id: string;
    run_id: string;
    turn_id: string | null;
    contract_id: string;
    caller_result_id: string | null;
    caller_dedupe_key: string | null;
    server_fingerprint: string;
    result_json: string;
    canonical_sha256: string;
    /** `partial`: the report can be read, but the runner's account of the run cannot. */
    schema_status: "accepted" | "rejected" | "partial";
    rejection_json: string | null;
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
}

/** The database, or a transaction on it. */
export type Db = Kysely<Tables>;
export type Row<T extends keyof Tables> = Selectable<Tables[T]>;

export const now = (): string => new Date().toISOString();
export const fromNow = (ms: number): string => new Date(Date.now() + ms).toISOString();

export function fromJson<T>(json: string | null | undefined): T | null {
  return JSON.parse(json ?? "null");
}

/** A caller's id as a column value: neither database keeps a NUL or a lone surrogate. */
export const escapeId = (id: string): string => JSON.stringify(id).slice(1, -1);
