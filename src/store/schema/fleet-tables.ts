import type { Generated } from "kysely";
import type { RunnerView } from "../../protocol/place.ts";

export interface FleetTables {
  runners: {
    id: string;
    /** Null for the local runner, which serves its whole server. */
    company_id: string | null;
    /** The token that admitted a standing runner. */
    token_id: string | null;
    labels_json: string;
    capacity: number | null;
    profile_json: Generated<string>;
    state: Generated<Exclude<RunnerView["state"], "away">>;
    /** Names its one current socket, on whichever replica. */
    link_id: string | null;
    seen_at: string;
    lease_sha256: string;
    lease_expires_at: string;
    created_at: string;
  };
  tickets: { sha256: string; company_id: string; labels_json: string; capacity: number | null; expires_at: string };
  claims: { name: string; holder: string; expires_at: string };
}
