export const statements: string[] = [
  `CREATE TABLE tokens (
    id text PRIMARY KEY,
    company_id text NOT NULL REFERENCES companies,
    name text NOT NULL,
    scope text NOT NULL,
    secret_sha256 text NOT NULL UNIQUE,
    created_at text NOT NULL,
    revoked_at text)`,
  "CREATE UNIQUE INDEX tokens_by_name ON tokens (company_id, name) WHERE revoked_at IS NULL",
  `CREATE TABLE browser_sessions (
    id text PRIMARY KEY,
    token_id text REFERENCES tokens,
    kind text NOT NULL,
    secret_sha256 text NOT NULL UNIQUE,
    expires_at text NOT NULL)`,
];
