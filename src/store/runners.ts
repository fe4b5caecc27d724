import { type Db, now } from "./tables.ts";

/** Long, because a runner that is refused after an outage has to suspend its runs. */
const LEASE_MS = 24 * 3_600_000;
const REVOKED = "";

const expiry = (): string => new Date(Date.now() + LEASE_MS).toISOString();

/** Replaces a runner's lease, which fences the process that held the last one. Only the hash is kept. */
export async function grantLease(db: Db, runnerId: string, leaseSha256: string): Promise<void> {
  const lease = { lease_sha256: leaseSha256, lease_expires_at: expiry() };
  await db
    .insertInto("runners")
    .values({ id: runnerId, ...lease, created_at: now() })
    .onConflict((conflict) => conflict.column("id").doUpdateSet(lease))
    .execute();
}

export async function findLeaseHolder(db: Db, leaseSha256: string): Promise<string | undefined> {
  const held = db.selectFrom("runners").select("id").where("lease_sha256", "=", leaseSha256);
  return (await held.where("lease_expires_at", ">", now()).executeTakeFirst())?.id;
}

/** Extends the lease of a runner that is connected. Returns false if it has been replaced or revoked. */
export async function renewLease(db: Db, leaseSha256: string): Promise<boolean> {
  const renewed = await db
    .updateTable("runners")
    .set({ lease_expires_at: expiry() })
    .where("lease_sha256", "=", leaseSha256)
    .where("lease_expires_at", "<>", REVOKED)
    .returning("id")
    .executeTakeFirst();
  return renewed !== undefined;
}

export async function revokeLease(db: Db, runnerId: string): Promise<void> {
  await db.updateTable("runners").set({ lease_expires_at: REVOKED }).where("id", "=", runnerId).execute();
}
