export const statements: string[] = [
  `CREATE TABLE parcels (
    company_id text NOT NULL REFERENCES companies,
    id text NOT NULL,
    store_id text NOT NULL,
    position integer NOT NULL,
    commits_json text NOT NULL,
    PRIMARY KEY (company_id, id))`,
  "CREATE INDEX parcels_by_store ON parcels (company_id, store_id, position)",
  `CREATE TABLE parcel_chunks (
    company_id text NOT NULL REFERENCES companies,
    parcel_id text NOT NULL,
    n integer NOT NULL,
    loose_since text,
    data text NOT NULL,
    PRIMARY KEY (company_id, parcel_id, n))`,
  "CREATE INDEX parcel_chunks_loose ON parcel_chunks (loose_since) WHERE loose_since IS NOT NULL",
  `CREATE TABLE environments (
    name text PRIMARY KEY,
    id text NOT NULL,
    kind text NOT NULL,
    config_json text NOT NULL,
    is_up integer NOT NULL,
    state_json text,
    facts_json text,
    probe text)`,
];
