import { type Db, fromNow, now } from "../tables.ts";

/** Takes or extends the right to do what one replica at a time may do. Returns false while another has it. */
export async function claim(db: Db, name: string, holder: string, ms: number): Promise<boolean> {
  const lease = { holder, expires_at: fromNow(ms) };
  const taken = await db
    .insertInto("claims")
    .values({ name, ...lease })
    .onConflict((conflict) =>
      conflict
        .column("name")
        .doUpdateSet(lease)
        .where((is) => is("claims.holder", "=", holder).or("claims.expires_at", "<", now())),
    )
    .returning("name")
    .executeTakeFirst();
  return taken !== undefined;
}

export async function release(db: Db, name: string, holder: string): Promise<void> {
  await db.deleteFrom("claims").where("name", "=", name).where("holder", "=", holder).execute();
}
