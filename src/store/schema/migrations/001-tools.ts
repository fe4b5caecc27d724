import { OWNED, OWNER_EXISTS } from "./001-owned.ts";

export const statements: string[] = [
  `CREATE TABLE tool_calls (
    id text PRIMARY KEY, ${OWNED},
    run_id text NOT NULL REFERENCES runs,
    call_id text NOT NULL,
    tool text NOT NULL,
    idempotency_key text,
    input_digest text NOT NULL,
    code text NOT NULL,
    result_json text NOT NULL,
    UNIQUE (run_id, call_id),
    UNIQUE (issue_id, idempotency_key), ${OWNER_EXISTS})`,
  `CREATE TABLE comments (
    id text PRIMARY KEY, ${OWNED},
    number integer NOT NULL,
    run_id text NOT NULL REFERENCES runs,
    approval_id text,
    body_json text NOT NULL,
    UNIQUE (issue_id, number), ${OWNER_EXISTS})`,
  `CREATE TABLE document_revisions (
    id text PRIMARY KEY, ${OWNED},
    key text NOT NULL,
    revision integer NOT NULL,
    heading_json text NOT NULL,
    body_json text NOT NULL,
    UNIQUE (issue_id, key, revision), ${OWNER_EXISTS})`,
  `CREATE TABLE deliverables (
    id text PRIMARY KEY, ${OWNED},
    heading_json text NOT NULL,
    content_base64 text NOT NULL, ${OWNER_EXISTS})`,
  "CREATE INDEX deliverables_by_issue ON deliverables (issue_id)",
  `CREATE TABLE messages (
    id text PRIMARY KEY, ${OWNED},
    number integer NOT NULL,
    text_json text NOT NULL,
    delivery text NOT NULL,
    run_id text REFERENCES runs,
    UNIQUE (issue_id, number), ${OWNER_EXISTS})`,
  `CREATE TABLE pending_bases (
    ${OWNED},
    parent_run_id text REFERENCES runs,
    PRIMARY KEY (issue_id), ${OWNER_EXISTS})`,
];

export const immutable: string[] = ["tool_calls", "document_revisions"];
