import { sql } from "kysely";
import { isTerminal, type WaitKind } from "../../protocol/authority.ts";
import { BOARD } from "../../protocol/contract.ts";
import type { Delay } from "../../protocol/spend.ts";
import { nameSome } from "../../protocol/text.ts";
import type { LivePath } from "../../protocol/views.ts";
import { IS_OPEN } from "../decisions/finalizations.ts";
import { isAwaited, toInteractionView } from "../people/interactions.ts";
import { liveRequests } from "../people/requests.ts";
import { IS_RUNNING } from "../rows.ts";
import { type Db, fromJson } from "../tables.ts";
import { listBlockers } from "./dependencies.ts";

/** A question that can be answered is shown in place of these. */
const LESSER: WaitKind[] = ["dependency", "blocker"];

/** What each open issue of a company, or just the one named, is waiting for. Later kinds hide earlier ones. */
export async function livePaths(tx: Db, column: "company_id" | "issue_id", id: string): Promise<Map<string, LivePath>> {
  const open = tx.selectFrom("waits").selectAll().where(column, "=", id).where("state", "=", sql.lit("open"));
  const pending = tx
    .selectFrom("interactions")
    .selectAll()
    .where(column, "=", id)
    .where("state", "=", sql.lit("pending"));
  const queued = tx.selectFrom("wakes").selectAll().where(column, "=", id).where("state", "=", sql.lit("queued"));
  const running = tx.selectFrom("runs").select(["issue_id", "cancel_scope"]).where(column, "=", id);
  const retrying = tx
    .selectFrom("native_run_finalizations")
    .select(["issue_id", "next_attempt_at"])
    .where(column, "=", id)
    .where(IS_OPEN);

  const paths = new Map<string, LivePath>();
  for (const { issue_id, kind, owner, reason_json } of await open.orderBy("created_at").execute()) {
    const blockers = kind === "dependency" ? await listBlockers(tx, issue_id) : [];
    const keys = blockers.filter(({ status }) => !isTerminal(status)).map(({ key }) => key);
    const reason = keys.length > 0 ? `Waiting for ${nameSome(keys)} to end.` : JSON.parse(reason_json);
    paths.set(issue_id, { kind, owner, reason });
  }
  for (const row of (await pending.orderBy("created_at", "desc").orderBy("id", "desc").execute()).filter(isAwaited)) {
    const { kind = "interaction" } = paths.get(row.issue_id) ?? {};
    const { owner, title } = toInteractionView(row);
    if (kind === "interaction" || LESSER.includes(kind as WaitKind))
      paths.set(row.issue_id, { kind: "interaction", id: row.id, owner, reason: title });
  }
  for (const wake of await queued.execute())
    paths.set(wake.issue_id, {
      kind: "queued",
      notBefore: wake.not_before,
      delay: fromJson<Delay>(wake.delay_json) ?? undefined,
    });
  for (const { issue_id, next_attempt_at } of await retrying.execute())
    if (next_attempt_at) paths.set(issue_id, { kind: "queued", notBefore: next_attempt_at });
  for (const run of await running.where(IS_RUNNING).execute())
    paths.set(run.issue_id, { kind: "running", cancelling: run.cancel_scope !== null });
  for (const row of await liveRequests(tx, column, id))
    paths.set(row.issue_id, { kind: "interaction", id: row.id, owner: BOARD, reason: toInteractionView(row).title });
  return paths;
}
