import type { Chunk } from "../../protocol/parcel.ts";
import { inTransaction } from "../rows.ts";
import { type Db, fromNow, now } from "../tables.ts";

/** A sender that has been silent for this long will not finish its parcel. */
const LOOSE_MS = 7 * 86_400_000;

/** One company's objects for one repository. */
export interface Shelf {
  companyId: string;
  storeId: string;
}

export async function addChunk(db: Db, companyId: string, { parcel, n, data }: Chunk): Promise<void> {
  await db
    .insertInto("parcel_chunks")
    .values({ company_id: companyId, parcel_id: parcel, n, loose_since: now(), data })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function* readParcel(db: Db, companyId: string, id: string): AsyncGenerator<Buffer> {
  const chunks = db.selectFrom("parcel_chunks").select("data").where("company_id", "=", companyId);
  for (let n = 0; ; n++) {
    const row = await chunks.where("parcel_id", "=", id).where("n", "=", n).executeTakeFirst();
    if (!row) return;
    yield Buffer.from(row.data, "base64");
  }
}

/** Drops a parcel's chunks unless it was shelved. */
export async function dropLooseChunks(db: Db, companyId: string, id: string): Promise<void> {
  const loose = db.deleteFrom("parcel_chunks").where("loose_since", "is not", null);
  await loose.where("company_id", "=", companyId).where("parcel_id", "=", id).execute();
}

export async function dropAbandonedChunks(db: Db, companyId: string): Promise<void> {
  const abandoned = db.deleteFrom("parcel_chunks").where("loose_since", "<", fromNow(-LOOSE_MS));
  await abandoned.where("company_id", "=", companyId).execute();
}

const onShelf = (db: Db, { companyId, storeId }: Shelf) =>
  db.selectFrom("parcels").where("company_id", "=", companyId).where("store_id", "=", storeId);

export function shelveParcel(db: Db, shelf: Shelf, id: string, commits: string[]): Promise<void> {
  const { companyId: company_id, storeId: store_id } = shelf;
  return inTransaction(db, async (tx) => {
    const last = await onShelf(tx, shelf).select("position").orderBy("position", "desc").limit(1).executeTakeFirst();
    await tx
      .insertInto("parcels")
      .values({ company_id, id, store_id, position: (last?.position ?? 0) + 1, commits_json: JSON.stringify(commits) })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    const chunks = tx.updateTable("parcel_chunks").set({ loose_since: null });
    await chunks.where("company_id", "=", company_id).where("parcel_id", "=", id).execute();
  });
}

/** Oldest first. */
export async function listParcels(db: Db, shelf: Shelf): Promise<{ id: string; commits: string[] }[]> {
  const rows = await onShelf(db, shelf).select(["id", "commits_json"]).orderBy("position").execute();
  return rows.map(({ id, commits_json }) => ({ id, commits: JSON.parse(commits_json) }));
}
