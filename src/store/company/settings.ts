import { DEFAULT_SETTINGS, type Settings, type SettingsChange } from "../../protocol/settings.ts";
import type { Db } from "../tables.ts";

export async function readSettings(db: Db, companyId: string): Promise<Settings> {
  const rows = await db.selectFrom("settings").selectAll().where("company_id", "=", companyId).execute();
  return {
    ...DEFAULT_SETTINGS,
    ...Object.fromEntries(rows.map(({ key, value_json }) => [key, JSON.parse(value_json)])),
  };
}

export function writeSettings(db: Db, companyId: string, change: SettingsChange): Promise<Settings> {
  return db.transaction().execute(async (tx) => {
    for (const [key, value] of Object.entries(change)) {
      const value_json = JSON.stringify(value);
      if (value === null)
        await tx.deleteFrom("settings").where("company_id", "=", companyId).where("key", "=", key).execute();
      else if (value !== undefined)
        await tx
          .insertInto("settings")
          .values({ company_id: companyId, key, value_json })
          .onConflict((conflict) => conflict.columns(["company_id", "key"]).doUpdateSet({ value_json }))
          .execute();
    }
    return readSettings(tx, companyId);
  });
}
