import { type Db, now } from "./tables.ts";

/** Replaces a runner's lease, which ends the one it had. Only the hash is kept. */
export async function grantLease(db: Db, runnerId: string, leaseSha256: string): Promise<void> {
  await db
    .insertInto("runners")
    .values({ id: runnerId, lease_sha256: leaseSha256, created_at: now() })
    .onConflict((conflict) => conflict.column("id").doUpdateSet({ lease_sha256: leaseSha256 }))
    .execute();
}

export async function findLeaseHolder(db: Db, leaseSha256: string): Promise<string | undefined> {
  return (await db.selectFrom("runners").select("id").where("lease_sha256", "=", leaseSha256).executeTakeFirst())?.id;
}
