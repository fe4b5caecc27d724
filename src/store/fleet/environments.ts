import { sql } from "kysely";
import { BulldogError } from "../../protocol/errors.ts";
import { type Delay, RETRY } from "../../protocol/spend.ts";
import { delayColumns } from "../dispatch/queue.ts";
import { notifyDelay } from "../people/notices.ts";
import { ENDED, inTransaction } from "../rows.ts";
import { type Db, escapeId, type Row } from "../tables.ts";

export type EnvironmentRow = Row<"environments">;

export const listEnvironments = (db: Db): Promise<EnvironmentRow[]> =>
  db.selectFrom("environments").selectAll().orderBy("name").execute();

export const findEnvironment = (db: Db, name: string): Promise<EnvironmentRow | undefined> =>
  db.selectFrom("environments").selectAll().where("name", "=", escapeId(name)).executeTakeFirst();

/** Returns false if the name is taken. */
export async function addEnvironment(db: Db, name: string, kind: string, config: object): Promise<boolean> {
  const row = { name, id: crypto.randomUUID(), kind, config_json: JSON.stringify(config), is_up: 0 };
  const insert = db
    .insertInto("environments")
    .values(row)
    .onConflict((conflict) => conflict.doNothing());
  return Boolean(await insert.returning("id").executeTakeFirst());
}

export async function changeEnvironment(db: Db, id: string, change: Partial<EnvironmentRow>): Promise<void> {
  await db.updateTable("environments").set(change).where("id", "=", id).execute();
}

/** The issues that may yet run there, the last changed first. */
export function openIssuesAt(db: Db, name: string): Promise<Pick<Row<"issues">, "id" | "key" | "checkout_run_id">[]> {
  const open = db.selectFrom("issues").select(["id", "key", "checkout_run_id"]).where("place", "=", name);
  return open.where("status", "not in", ENDED).orderBy("updated_at", "desc").execute();
}

export async function removeEnvironment(db: Db, { id, name }: EnvironmentRow): Promise<void> {
  const [open] = await openIssuesAt(db, name);
  if (open) throw new BulldogError("wrong_state", `Issue ${open.key} is open on ${name}. Finish or cancel it first.`);
  await db.deleteFrom("environments").where("id", "=", id).execute();
}

/** Holds the issues that wait for an environment until a person retries them. Returns their ids. */
export function parkIssuesAt(db: Db, name: string, reason: string): Promise<string[]> {
  const delay: Delay = { code: "environment", reason, command: RETRY };
  return inTransaction(db, async (tx) => {
    const wakes = await tx
      .updateTable("wakes")
      .set(delayColumns(delay))
      .where("state", "=", sql.lit("queued"))
      .where("issue_id", "in", tx.selectFrom("issues").select("id").where("place", "=", name))
      .where(sql`coalesce(delay_code, 'runner')`, "in", ["runner", "runner_version"])
      .returning(["id", "company_id", "issue_id"])
      .execute();
    for (const wake of wakes) await notifyDelay(tx, wake, delay);
    return wakes.map(({ issue_id }) => issue_id);
  });
}
