const OWNED = "company_id text NOT NULL, issue_id text NOT NULL, created_at text NOT NULL";
const OWNER_EXISTS = "FOREIGN KEY (company_id, issue_id) REFERENCES issues (company_id, id)";

/** Each table follows those that it refers to. */
export const script = `
CREATE TABLE companies (id text PRIMARY KEY, name text NOT NULL UNIQUE, created_at text NOT NULL);
CREATE TABLE agents (
  id text PRIMARY KEY,
  company_id text NOT NULL REFERENCES companies,
  spec_json text NOT NULL,
  created_at text NOT NULL,
  label text);
CREATE TABLE saved_agents (
  agent_id text PRIMARY KEY REFERENCES agents,
  company_id text NOT NULL REFERENCES companies,
  name text NOT NULL,
  profile_json text NOT NULL,
  state text NOT NULL,
  UNIQUE (company_id, name));
CREATE TABLE settings (
  company_id text NOT NULL REFERENCES companies,
  key text NOT NULL,
  value_json text NOT NULL,
  PRIMARY KEY (company_id, key));
CREATE TABLE parked_accounts (
  company_id text NOT NULL REFERENCES companies,
  account text NOT NULL,
  failure_json text NOT NULL,
  until text,
  PRIMARY KEY (company_id, account));
CREATE TABLE tokens (
  id text PRIMARY KEY,
  company_id text NOT NULL REFERENCES companies,
  name text NOT NULL,
  scope text NOT NULL,
  secret_sha256 text NOT NULL UNIQUE,
  created_at text NOT NULL,
  revoked_at text);
CREATE UNIQUE INDEX tokens_by_name ON tokens (company_id, name) WHERE revoked_at IS NULL;
CREATE TABLE browser_sessions (
  id text PRIMARY KEY,
  token_id text REFERENCES tokens,
  kind text NOT NULL,
  secret_sha256 text NOT NULL UNIQUE,
  expires_at text NOT NULL);
CREATE TABLE runners (
  id text PRIMARY KEY,
  company_id text REFERENCES companies,
  token_id text,
  labels_json text NOT NULL,
  capacity integer,
  profile_json text NOT NULL DEFAULT '{}',
  state text NOT NULL DEFAULT 'ready',
  link_id text,
  seen_at text NOT NULL,
  lease_sha256 text NOT NULL UNIQUE,
  lease_expires_at text NOT NULL,
  created_at text NOT NULL);
CREATE TABLE tickets (
  sha256 text PRIMARY KEY,
  company_id text NOT NULL REFERENCES companies,
  labels_json text NOT NULL,
  capacity integer,
  expires_at text NOT NULL);
CREATE TABLE claims (name text PRIMARY KEY, holder text NOT NULL, expires_at text NOT NULL);
CREATE TABLE environments (
  name text PRIMARY KEY,
  id text NOT NULL,
  kind text NOT NULL,
  config_json text NOT NULL,
  is_up integer NOT NULL,
  state_json text,
  facts_json text,
  probe text);
CREATE TABLE parcels (
  company_id text NOT NULL REFERENCES companies,
  id text NOT NULL,
  store_id text NOT NULL,
  position integer NOT NULL,
  commits_json text NOT NULL,
  PRIMARY KEY (company_id, id));
CREATE INDEX parcels_by_store ON parcels (company_id, store_id, position);
CREATE TABLE parcel_chunks (
  company_id text NOT NULL REFERENCES companies,
  parcel_id text NOT NULL,
  n integer NOT NULL,
  loose_since text,
  data text NOT NULL,
  PRIMARY KEY (company_id, parcel_id, n));
CREATE INDEX parcel_chunks_loose ON parcel_chunks (loose_since) WHERE loose_since IS NOT NULL;
-- The spec comes last, because SQLite reads through a long value to reach any column after it.
CREATE TABLE issues (
  id text PRIMARY KEY,
  company_id text NOT NULL REFERENCES companies,
  key text NOT NULL,
  title text NOT NULL,
  agent_id text NOT NULL REFERENCES agents,
  harness text NOT NULL,
  lane_json text NOT NULL,
  place text NOT NULL,
  runner_id text,
  budget_issue_id text,
  status text NOT NULL,
  status_version integer NOT NULL DEFAULT 0,
  last_status_decision_id text,
  activity_seq integer NOT NULL DEFAULT 0,
  basis text,
  checkout_run_id text,
  head_commit text,
  published_commit text,
  conversation_json text,
  baseline_json text,
  created_at text NOT NULL,
  updated_at text NOT NULL,
  spec_json text NOT NULL,
  UNIQUE (company_id, id),
  UNIQUE (company_id, key));
CREATE INDEX issues_by_age ON issues (company_id, created_at);
CREATE INDEX issues_by_budget ON issues (budget_issue_id);
CREATE TABLE completion_contracts (
  id text PRIMARY KEY, ${OWNED},
  revision integer NOT NULL,
  contract_json text NOT NULL,
  canonical_sha256 text NOT NULL,
  supersedes_contract_id text REFERENCES completion_contracts,
  UNIQUE (issue_id, revision), ${OWNER_EXISTS});
CREATE TABLE wakes (
  id text PRIMARY KEY, ${OWNED},
  kind text NOT NULL,
  message_json text NOT NULL,
  not_before text NOT NULL,
  state text NOT NULL,
  delay_code text,
  delay_json text, ${OWNER_EXISTS});
CREATE UNIQUE INDEX wakes_one_queued ON wakes (issue_id) WHERE state = 'queued';
CREATE TABLE waits (
  id text PRIMARY KEY, ${OWNED},
  kind text NOT NULL,
  owner text NOT NULL,
  reason_json text NOT NULL,
  state text NOT NULL, ${OWNER_EXISTS});
CREATE INDEX waits_open ON waits (issue_id) WHERE state = 'open';
CREATE TABLE dependencies (${OWNED},
  blocker_id text NOT NULL,
  kind text NOT NULL,
  read_by text,
  PRIMARY KEY (issue_id, blocker_id), ${OWNER_EXISTS},
  FOREIGN KEY (company_id, blocker_id) REFERENCES issues (company_id, id));
CREATE INDEX dependencies_by_blocker ON dependencies (blocker_id);
CREATE TABLE races (
  id text PRIMARY KEY REFERENCES issues,
  company_id text NOT NULL REFERENCES companies,
  entrants_json text NOT NULL,
  winner_id text REFERENCES issues,
  state text NOT NULL);
CREATE INDEX open_races ON races (id) WHERE state = 'open';
CREATE TABLE activity (${OWNED},
  seq integer NOT NULL,
  actor text NOT NULL,
  action text NOT NULL,
  detail_json text NOT NULL,
  PRIMARY KEY (issue_id, seq), ${OWNER_EXISTS});
CREATE TABLE document_revisions (
  id text PRIMARY KEY, ${OWNED},
  key text NOT NULL,
  revision integer NOT NULL,
  heading_json text NOT NULL,
  body_json text NOT NULL,
  UNIQUE (issue_id, key, revision), ${OWNER_EXISTS});
CREATE TABLE deliverables (
  id text PRIMARY KEY, ${OWNED},
  heading_json text NOT NULL,
  content_base64 text NOT NULL, ${OWNER_EXISTS});
CREATE INDEX deliverables_by_issue ON deliverables (issue_id);
CREATE TABLE runs (
  id text PRIMARY KEY, ${OWNED},
  number integer NOT NULL,
  agent_id text NOT NULL REFERENCES agents,
  session_id text NOT NULL,
  runner_id text NOT NULL REFERENCES runners,
  contract_id text REFERENCES completion_contracts,
  wake text NOT NULL,
  message_json text NOT NULL,
  runtime_mode text NOT NULL,
  runtime_mode_resolver_version text NOT NULL,
  status text NOT NULL,
  cancel_scope text,
  failure_json text,
  next_event_seq bigint NOT NULL DEFAULT 1,
  input_tokens bigint NOT NULL DEFAULT 0,
  output_tokens bigint NOT NULL DEFAULT 0,
  cache_read_tokens bigint NOT NULL DEFAULT 0,
  cache_write_tokens bigint NOT NULL DEFAULT 0,
  cost_usd double precision,
  ended_at text,
  events_removed_at text,
  account text,
  active_ms bigint NOT NULL DEFAULT 0,
  one_shot_json text,
  UNIQUE (issue_id, number), ${OWNER_EXISTS});
CREATE UNIQUE INDEX runs_one_running ON runs (issue_id) WHERE status = 'running';
CREATE INDEX runs_by_end ON runs (company_id, ended_at);
CREATE INDEX runs_by_age ON runs (company_id, created_at);
CREATE TABLE commands (
  id text PRIMARY KEY,
  run_id text NOT NULL REFERENCES runs,
  controller_seq integer NOT NULL,
  type text NOT NULL,
  payload_json text NOT NULL,
  state text NOT NULL,
  created_at text NOT NULL,
  UNIQUE (run_id, controller_seq));
CREATE INDEX commands_releases ON commands (run_id) WHERE type = 'session.destroy' AND state = 'pending';
CREATE TABLE event_sources (
  run_id text NOT NULL REFERENCES runs,
  source_instance_id text NOT NULL,
  contiguous_seq bigint NOT NULL,
  created_at text NOT NULL,
  PRIMARY KEY (run_id, source_instance_id));
-- No foreign key: the allocator holds the run's row, and a check for each event would slow every burst.
CREATE TABLE run_events (
  run_id text NOT NULL,
  seq bigint NOT NULL,
  source_instance_id text NOT NULL,
  source_seq bigint NOT NULL,
  source_event_id text NOT NULL,
  event_json text NOT NULL,
  PRIMARY KEY (run_id, seq),
  UNIQUE (run_id, source_instance_id, source_seq),
  UNIQUE (run_id, source_event_id));
CREATE TABLE tool_calls (
  id text PRIMARY KEY, ${OWNED},
  run_id text NOT NULL REFERENCES runs,
  call_id text NOT NULL,
  tool text NOT NULL,
  idempotency_key text,
  input_digest text NOT NULL,
  code text NOT NULL,
  result_json text NOT NULL,
  UNIQUE (run_id, call_id),
  UNIQUE (issue_id, idempotency_key), ${OWNER_EXISTS});
CREATE TABLE native_run_results (
  id text PRIMARY KEY, ${OWNED},
  run_id text NOT NULL REFERENCES runs,
  turn_id text,
  contract_id text NOT NULL REFERENCES completion_contracts,
  caller_result_id text,
  caller_dedupe_key text,
  server_fingerprint text NOT NULL,
  result_json text NOT NULL,
  canonical_sha256 text NOT NULL,
  schema_status text NOT NULL,
  rejection_json text,
  UNIQUE (run_id, server_fingerprint),
  UNIQUE (run_id, caller_result_id),
  UNIQUE (run_id, caller_dedupe_key), ${OWNER_EXISTS});
CREATE TABLE pending_bases (
  ${OWNED},
  parent_run_id text REFERENCES runs,
  PRIMARY KEY (issue_id), ${OWNER_EXISTS});
CREATE TABLE work_products (
  id text PRIMARY KEY, ${OWNED},
  run_id text REFERENCES runs,
  kind_json text NOT NULL,
  title_json text NOT NULL,
  state text NOT NULL, ${OWNER_EXISTS});
CREATE INDEX work_products_by_issue ON work_products (issue_id);
CREATE TABLE comments (
  id text PRIMARY KEY, ${OWNED},
  number integer NOT NULL,
  run_id text NOT NULL REFERENCES runs,
  approval_id text,
  body_json text NOT NULL,
  UNIQUE (issue_id, number), ${OWNER_EXISTS});
CREATE TABLE work_assessments (
  id text PRIMARY KEY, ${OWNED},
  run_id text REFERENCES runs,
  assessment_json text NOT NULL,
  input_digest text NOT NULL,
  supersedes_assessment_id text REFERENCES work_assessments,
  UNIQUE (issue_id, input_digest), ${OWNER_EXISTS});
CREATE TABLE status_decisions (
  id text PRIMARY KEY, ${OWNED},
  assessment_id text NOT NULL UNIQUE REFERENCES work_assessments,
  run_id text REFERENCES runs,
  decision_version integer NOT NULL,
  from_status text NOT NULL,
  to_status text NOT NULL,
  status_version_before integer NOT NULL,
  reason_code text NOT NULL,
  decision_json text NOT NULL,
  decision_digest text NOT NULL,
  supersedes_decision_id text REFERENCES status_decisions,
  application_state text NOT NULL,
  UNIQUE (issue_id, decision_version),
  UNIQUE (issue_id, decision_digest), ${OWNER_EXISTS});
CREATE TABLE status_decision_effects (
  decision_id text NOT NULL REFERENCES status_decisions,
  ordinal integer NOT NULL, ${OWNED},
  effect_kind text NOT NULL,
  target_id text NOT NULL,
  idempotency_key text NOT NULL,
  delivery_state text NOT NULL,
  attempts integer NOT NULL DEFAULT 0,
  PRIMARY KEY (decision_id, ordinal),
  UNIQUE (company_id, idempotency_key), ${OWNER_EXISTS});
CREATE INDEX effects_pending ON status_decision_effects (issue_id) WHERE delivery_state = 'pending';
CREATE TABLE native_run_finalizations (
  run_id text PRIMARY KEY REFERENCES runs, ${OWNED},
  phase text NOT NULL,
  completion_json text NOT NULL,
  fingerprint text NOT NULL,
  result_id text REFERENCES native_run_results,
  attempt integer NOT NULL DEFAULT 0,
  next_attempt_at text,
  failure_json text,
  lease_owner text,
  lease_expires_at text,
  workspace_status text,
  workspace_failure_json text,
  assessment_id text REFERENCES work_assessments,
  decision_id text REFERENCES status_decisions, ${OWNER_EXISTS});
CREATE INDEX finalizations_open ON native_run_finalizations (run_id) WHERE phase NOT IN ('committed', 'terminal_failure');
CREATE TABLE attention_requests (
  id text PRIMARY KEY, ${OWNED},
  run_id text NOT NULL REFERENCES runs,
  class text NOT NULL,
  request_json text NOT NULL,
  fingerprint text NOT NULL,
  family text NOT NULL,
  version integer NOT NULL,
  canonical_id text REFERENCES attention_requests,
  state text NOT NULL,
  route text,
  resolver text,
  answer_json text NOT NULL,
  delay_ms integer NOT NULL,
  waits_on text,
  expires_at text NOT NULL,
  UNIQUE (company_id, fingerprint, version), ${OWNER_EXISTS});
CREATE INDEX attention_by_issue ON attention_requests (issue_id);
CREATE TABLE attention_request_attempts (
  request_id text NOT NULL REFERENCES attention_requests,
  ordinal integer NOT NULL, ${OWNED},
  route text,
  outcome text NOT NULL,
  code text NOT NULL,
  resolver text,
  PRIMARY KEY (request_id, ordinal), ${OWNER_EXISTS});
CREATE TABLE attention_budgets (${OWNED},
  family text NOT NULL,
  budget_json text NOT NULL,
  PRIMARY KEY (company_id, family), ${OWNER_EXISTS});
CREATE TABLE interactions (
  id text PRIMARY KEY, ${OWNED},
  run_id text REFERENCES runs,
  revision integer NOT NULL,
  kind text NOT NULL,
  policy text NOT NULL,
  gate text,
  question_json text NOT NULL,
  state text NOT NULL,
  answer_json text,
  expires_at text,
  read_by text, ${OWNER_EXISTS});
CREATE INDEX interactions_by_issue ON interactions (issue_id);
CREATE INDEX interactions_pending ON interactions (expires_at) WHERE state = 'pending';
CREATE TABLE messages (
  id text PRIMARY KEY, ${OWNED},
  number integer NOT NULL,
  text_json text NOT NULL,
  delivery text NOT NULL,
  run_id text REFERENCES runs,
  UNIQUE (issue_id, number), ${OWNER_EXISTS});
CREATE TABLE webhooks (
  id text PRIMARY KEY,
  company_id text NOT NULL REFERENCES companies,
  url text NOT NULL,
  events_json text NOT NULL,
  secret text NOT NULL,
  state text NOT NULL,
  not_before text NOT NULL,
  created_at text NOT NULL);
-- No foreign key to webhooks: removing one must not fail a decision that is being committed.
CREATE TABLE webhook_effects (
  id text PRIMARY KEY, ${OWNED},
  webhook_id text NOT NULL,
  idempotency_key text NOT NULL,
  body_json text NOT NULL,
  state text NOT NULL,
  attempts integer NOT NULL,
  next_attempt_at text NOT NULL,
  error_json text,
  UNIQUE (webhook_id, idempotency_key), ${OWNER_EXISTS});
CREATE INDEX webhook_effects_pending ON webhook_effects (webhook_id, next_attempt_at) WHERE state = 'pending';
`;

/** Tables whose rows the database itself refuses to change. */
export const immutable: string[] = [
  "completion_contracts",
  "native_run_results",
  "work_assessments",
  "activity",
  "attention_request_attempts",
  "tool_calls",
  "document_revisions",
];
