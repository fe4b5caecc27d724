import type { Generated } from "kysely";
import type { Basis, Blocker, WaitKind, WakeKind, WorkProductState } from "../../protocol/authority.ts";
import type { Actor } from "../../protocol/decisions.ts";
import type { IssueStatus } from "../../protocol/issue.ts";
import type { DelayCode } from "../../protocol/spend.ts";

/** The columns of a row that belongs to an issue. */
export interface Owned {
  company_id: string;
  issue_id: string;
  created_at: string;
}

export interface IssueTables {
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
  dependencies: Owned & { blocker_id: string; kind: Blocker["kind"]; read_by: string | null };
  /** Issues that may not start yet, because they build on work that is still under way. */
  pending_bases: Owned & { parent_run_id: string | null };
  races: { id: string; company_id: string; entrants_json: string; winner_id: string | null; state: "open" | "closed" };
  activity: Owned & { seq: number; actor: Actor; action: string; detail_json: string };
  work_products: Owned & {
    id: string;
    run_id: string | null;
    kind_json: string;
    title_json: string;
    state: WorkProductState;
  };
  comments: Owned & { id: string; number: number; run_id: string; approval_id: string | null; body_json: string };
  document_revisions: Owned & { id: string; key: string; revision: number; heading_json: string; body_json: string };
  deliverables: Owned & { id: string; heading_json: string; content_base64: string };
}
