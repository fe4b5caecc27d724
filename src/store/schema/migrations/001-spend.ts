export const statements: string[] = [
  `CREATE TABLE settings (
    company_id text NOT NULL REFERENCES companies,
    key text NOT NULL,
    value_json text NOT NULL,
    PRIMARY KEY (company_id, key))`,
  `CREATE TABLE saved_agents (
    agent_id text PRIMARY KEY REFERENCES agents,
    company_id text NOT NULL REFERENCES companies,
    name text NOT NULL,
    profile_json text NOT NULL,
    state text NOT NULL,
    UNIQUE (company_id, name))`,
  `CREATE TABLE parked_accounts (
    company_id text NOT NULL REFERENCES companies,
    account text NOT NULL,
    failure_json text NOT NULL,
    until text,
    PRIMARY KEY (company_id, account))`,
  "ALTER TABLE agents ADD COLUMN label text",
  "CREATE INDEX issues_by_budget ON issues (budget_issue_id)",
  "ALTER TABLE wakes ADD COLUMN delay_code text",
  "ALTER TABLE wakes ADD COLUMN delay_json text",
  "ALTER TABLE runs ADD COLUMN account text",
  "ALTER TABLE runs ADD COLUMN active_ms bigint NOT NULL DEFAULT 0",
  "ALTER TABLE runs ADD COLUMN one_shot_json text",
  "CREATE INDEX runs_by_end ON runs (company_id, ended_at)",
  "CREATE INDEX runs_by_age ON runs (company_id, created_at)",
];
