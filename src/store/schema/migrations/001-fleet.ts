export const statements: string[] = [
  `CREATE TABLE runners (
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
    created_at text NOT NULL)`,
  `CREATE TABLE tickets (
    sha256 text PRIMARY KEY,
    company_id text NOT NULL REFERENCES companies,
    labels_json text NOT NULL,
    capacity integer,
    expires_at text NOT NULL)`,
  "CREATE TABLE claims (name text PRIMARY KEY, holder text NOT NULL, expires_at text NOT NULL)",
];
