import type { TokenScope } from "../../protocol/access.ts";

export interface AccessTables {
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
