// An account that is out of quota, or logged out, is parked: the gate starts none of its runs.
import type { Failure } from "../../protocol/errors.ts";
import { type Delay, RETRY } from "../../protocol/spend.ts";
import { clip } from "../../protocol/text.ts";
import { listRuns } from "../runs/runs.ts";
import { type Db, fromJson, fromNow, now, type Row } from "../tables.ts";

const MAX_BACKOFF_MS = 3_600_000;
/** A weekly limit is the longest that providers set. A later time is tried again after this long. */
const MAX_PARK_MS = 8 * 86_400_000;

/** A reset that is unknown, or already past, is guessed, and the guess doubles while it keeps proving wrong. */
async function resetOf(tx: Db, run: Row<"runs">, { resetAt = "" }: Failure): Promise<string> {
  const others = (await listRuns(tx, run.issue_id)).filter(({ id }) => id !== run.id);
  const codes = others.map(({ failure_json }) => fromJson<Failure>(failure_json)?.code);
  const misses = codes.length - 1 - codes.findLastIndex((code) => code !== "provider_quota");
  const given = Date.parse(resetAt) - Date.now();
  const backoff = Math.min(MAX_BACKOFF_MS, (Number.isNaN(given) ? 60_000 : 1000) * 2 ** misses);
  return fromNow(given > 0 ? Math.min(given, MAX_PARK_MS) : backoff);
}

/** Called as a run's completion is stored, so that the slot that it frees goes to no run of the same account. */
export async function parkAccount(tx: Db, run: Row<"runs">, failure: Failure | undefined): Promise<void> {
  if (failure?.code !== "provider_quota" && failure?.code !== "provider_login") return;
  const until = failure.code === "provider_quota" ? await resetOf(tx, run, failure) : null;
  const parked = { failure_json: JSON.stringify(failure), until };
  await tx
    .insertInto("parked_accounts")
    .values({ company_id: run.company_id, account: run.account, ...parked })
    .onConflict((conflict) => {
      const update = conflict.columns(["company_id", "account"]).doUpdateSet(parked);
      // A park is only ever made longer, and one for a login has no end.
      return until ? update.where("parked_accounts.until", "<", until) : update;
    })
    .execute();
}

function toDelay({ account, failure_json, until }: Row<"parked_accounts">): Delay {
  const said = clip((JSON.parse(failure_json) as Failure).message, 1000);
  if (until) return { code: "quota", reason: `The account ${account} is out of quota. ${said}`, until, command: RETRY };
  return {
    code: "login",
    reason: `The account ${account} is paused until you log in and retry. ${said}`,
    command: RETRY,
  };
}

export async function parkedAccounts(db: Db, companyId: string): Promise<Map<string, Delay>> {
  const rows = await db
    .selectFrom("parked_accounts")
    .selectAll()
    .where("company_id", "=", companyId)
    .where((is) => is("until", "is", null).or("until", ">", now()))
    .execute();
  return new Map(rows.map((row) => [row.account, toDelay(row)]));
}

export async function unparkAccounts(db: Db, companyId: string, accounts: string[]): Promise<void> {
  await db.deleteFrom("parked_accounts").where("company_id", "=", companyId).where("account", "in", accounts).execute();
}
