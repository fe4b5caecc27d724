import type { TokenScope } from "../../protocol/access.ts";

export interface CompanyTables {
  companies: { id: string; name: string; created_at: string };
  agents: { id: string; company_id: string; label: string; spec_json: string; created_at: string };
  saved_agents: {
    agent_id: string;
    company_id: string;
    name: string;
    profile_json: string;
    state: "active" | "paused";
  };
  settings: { company_id: string; key: string; value_json: string };
  /** An account that is out of quota `until` some time, or that needs a login. */
  parked_accounts: { company_id: string; account: string; failure_json: string; until: string | null };
  tokens: {
    id: string;
    company_id: string;
    name: string;
    scope: TokenScope;
    secret_sha256: string;
    created_at: string;
    revoked_at: string | null;
  };
  /** A one-time code, and then the token that it became. `token_id` is null for the local operator's. */
  browser_sessions: {
    id: string;
    token_id: string | null;
    kind: "code" | "token";
    secret_sha256: string;
    expires_at: string;
  };
}
