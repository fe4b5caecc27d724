export interface SpendTables {
  settings: { company_id: string; key: string; value_json: string };
  saved_agents: {
    agent_id: string;
    company_id: string;
    name: string;
    profile_json: string;
    state: "active" | "paused";
  };
  races: { id: string; company_id: string; entrants_json: string; winner_id: string | null; state: "open" | "closed" };
  /** An account that is out of quota `until` some time, or that needs a login. */
  parked_accounts: { company_id: string; account: string; failure_json: string; until: string | null };
}
