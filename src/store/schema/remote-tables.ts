export interface RemoteTables {
  /** A team server's git objects. Each parcel may build on those of its store with a lower `position`. */
  parcels: { company_id: string; id: string; store_id: string; position: number; commits_json: string };
  /** `data` is base64. A chunk is loose until its parcel has been verified. */
  parcel_chunks: { company_id: string; parcel_id: string; n: number; loose_since: string | null; data: string };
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
}
