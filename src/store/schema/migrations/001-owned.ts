export const OWNED = "company_id text NOT NULL, issue_id text NOT NULL, created_at text NOT NULL";
export const OWNER_EXISTS = "FOREIGN KEY (company_id, issue_id) REFERENCES issues (company_id, id)";
