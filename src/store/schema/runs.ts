import type { Generated } from "kysely";
import type { WakeKind } from "../../protocol/authority.ts";
import type { CommandType } from "../../protocol/prp/command.ts";
import type { RunState } from "../../protocol/prp/result.ts";
import type { RuntimeMode } from "../../protocol/spend.ts";
import type { Owned } from "./issues.ts";

export interface RunTables {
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
  /** A receipt for every call. It keeps a digest of the input, and never the input. */
  tool_calls: Owned & {
    id: string;
    run_id: string;
    call_id: string;
    tool: string;
    /** With its scope and tool. Only the call that had the effect holds it. */
    idempotency_key: string | null;
    input_digest: string;
    code: string;
    result_json: string;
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
}
