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
  /** The default company's. */
  environments: {
    name: string;
    id: string;
    kind: string;
    config_json: string;
    /** 1 from before a launch until after the release. */
    is_up: number;
    state_json: string | null;
    facts_json: string | null;
    /** `probing` while a probe waits, and after one that failed its message as JSON. */
    probe: string | null;
  };
  /** A team server's git objects. Each parcel may build on those of its store with a lower `position`. */
  parcels: { company_id: string; id: string; store_id: string; position: number; commits_json: string };
  /** `data` is base64. A chunk is loose until its parcel has been verified. */
  parcel_chunks: { company_id: string; parcel_id: string; n: number; loose_since: string | null; data: string };
}
