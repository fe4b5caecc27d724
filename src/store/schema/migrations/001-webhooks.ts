import { OWNED, OWNER_EXISTS } from "./001-owned.ts";

export const statements: string[] = [
  `CREATE TABLE webhooks (
    id text PRIMARY KEY,
    company_id text NOT NULL REFERENCES companies,
    url text NOT NULL,
    events_json text NOT NULL,
    secret text NOT NULL,
    state text NOT NULL,
    not_before text NOT NULL,
    created_at text NOT NULL)`,
  // No foreign key to `webhooks`: removing one must not fail a decision that is being committed.
  `CREATE TABLE webhook_effects (
    id text PRIMARY KEY, ${OWNED},
    webhook_id text NOT NULL,
    idempotency_key text NOT NULL,
    body_json text NOT NULL,
    state text NOT NULL,
    attempts integer NOT NULL,
    next_attempt_at text NOT NULL,
    error_json text,
    UNIQUE (webhook_id, idempotency_key), ${OWNER_EXISTS})`,
  "CREATE INDEX webhook_effects_pending ON webhook_effects (webhook_id, next_attempt_at) WHERE state = 'pending'",
];
