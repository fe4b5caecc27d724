// PostgreSQL's LISTEN and NOTIFY, on a connection of their own.
import type { Db, Row } from "../tables.ts";

export interface Channel {
  /** Takes fewer than 8,000 bytes. Every other listener gets it, unless its connection is down. */
  send(payload: string): Promise<void>;
  close(): Promise<void>;
}

export async function openChannel(url: string, hear: (payload: string) => void): Promise<Channel> {
  const { default: pg } = await import("pg");
  const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: 10_000, query_timeout: 10_000 });
  // A connection that has dropped fails its next `send`.
  client.on("error", () => {});
  const close = (): Promise<void> => client.end();
  try {
    await client.connect();
    // A channel spans the database, so it is named for the schema. No notice is worth a wait for the disk.
    const { rows } = await client.query(`SELECT 'bulldog_' || md5(current_schema()) AS channel,
      pg_backend_pid() AS pid, set_config('synchronous_commit', 'off', false)`);
    const [{ channel, pid }] = rows;
    client.on("notification", ({ processId, payload = "" }) => processId !== pid && hear(payload));
    await client.query(`LISTEN ${channel}`);
    return {
      close,
      send: async (payload) => void (await client.query("SELECT pg_notify($1, $2)", [channel, payload])),
    };
  } catch (error) {
    void close();
    throw error;
  }
}

export function issuesChangedSince(db: Db, since: string): Promise<Pick<Row<"issues">, "id">[]> {
  return db.selectFrom("issues").select("id").where("updated_at", ">=", since).execute();
}
