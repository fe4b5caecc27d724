// What a run hands in besides its commit. A report cites one as `attachment:ID` or `work_product:ID`.
import type { WorkProductState } from "../../protocol/authority.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { WorkProduct } from "../../protocol/views.ts";
import type { Owned } from "../schema/issues.ts";
import { type Db, escapeId } from "../tables.ts";
import { logActivity } from "./activity.ts";

export async function addWorkProduct(
  tx: Db,
  owned: Owned,
  { runId, kind, title }: { runId: string | null; kind: string; title: string },
): Promise<string> {
  const id = crypto.randomUUID();
  const described = { kind_json: JSON.stringify(kind), title_json: JSON.stringify(title) };
  await tx
    .insertInto("work_products")
    .values({ ...owned, ...described, id, run_id: runId, state: "pending" })
    .execute();
  await logActivity(tx, owned, "agent", "work_product.added", { workProductId: id });
  return id;
}

export async function listWorkProducts(db: Db, issueId: string): Promise<WorkProduct[]> {
  const rows = db.selectFrom("work_products").selectAll().where("issue_id", "=", issueId);
  return (await rows.orderBy("created_at").orderBy("id").execute()).map(({ id, kind_json, title_json, state }) => ({
    id,
    kind: JSON.parse(kind_json),
    title: JSON.parse(title_json),
    state,
  }));
}

/** Only a person gives a work product its verdict. */
export async function judgeWorkProduct(tx: Db, owned: Owned, id: string, state: WorkProductState): Promise<void> {
  const update = tx.updateTable("work_products").set({ state }).where("issue_id", "=", owned.issue_id);
  if (!(await update.where("id", "=", escapeId(id)).returning("id").executeTakeFirst()))
    throw new BulldogError("not_found", `The issue has no work product "${id}".`);
  await logActivity(tx, owned, "board", "work_product.judged", { workProductId: id, state });
}
