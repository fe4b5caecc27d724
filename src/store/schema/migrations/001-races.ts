export const statements: string[] = [
  `CREATE TABLE races (
    id text PRIMARY KEY REFERENCES issues,
    company_id text NOT NULL REFERENCES companies,
    entrants_json text NOT NULL,
    winner_id text REFERENCES issues,
    state text NOT NULL)`,
  "CREATE INDEX open_races ON races (id) WHERE state = 'open'",
];
