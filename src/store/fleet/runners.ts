import { sql } from "kysely";
import { LOCAL, labelsFor, type RunnerView } from "../../protocol/place.ts";
import { hashSecret, newSecret } from "../company/tokens.ts";
import { IS_RUNNING } from "../rows.ts";
import { type Db, fromNow, now, type Row } from "../tables.ts";

/** Long, because a runner that is refused after an outage has to suspend its runs. */
const LEASE_MS = 24 * 3_600_000;
const TICKET_MS = 3_600_000;
/** A replica renews its runners' leases several times in this, so a longer silence means that it has died. */
const LINK_MS = 15_000;
/** The local runner's link is renewed only once a minute, so that an idle server seldom writes. */
const LOCAL_LINK_MS = 60_000 + LINK_MS;
const REVOKED = "";

export type Runner = Row<"runners">;
/** What admitting a runner fixes about it. */
type Grant = Pick<Runner, "company_id" | "token_id" | "labels_json" | "capacity">;
export type LoadedRunner = Runner & { running: number };

export interface Profile extends Pick<RunnerView, "name" | "version" | "facts"> {
  serverVersion: string;
}

const LOCAL_GRANT: Grant = {
  company_id: null,
  token_id: null,
  labels_json: JSON.stringify(labelsFor(LOCAL)),
  capacity: null,
};

const renewal = (): Pick<Runner, "lease_expires_at" | "seen_at"> => ({
  lease_expires_at: fromNow(LEASE_MS),
  seen_at: now(),
});

/**
 * Replaces a runner's lease, which fences the process that held the last one. Only the hash is kept. An id stays
 * with its company, and with tokens or with tickets: for any other grant this returns nothing.
 */
export function grantLease(db: Db, id: string, sha256: string, grant = LOCAL_GRANT): Promise<Runner | undefined> {
  const lease = { ...grant, ...renewal(), lease_sha256: sha256, link_id: null };
  return db
    .insertInto("runners")
    .values({ id, ...lease, created_at: now() })
    .onConflict((conflict) =>
      conflict
        .column("id")
        .doUpdateSet(lease)
        .where(sql`coalesce(runners.company_id, '')`, "=", grant.company_id ?? "")
        .where("runners.token_id", grant.token_id ? "is not" : "is", null),
    )
    .returningAll()
    .executeTakeFirst();
}

/** Admits one runner, at any replica, for an hour. The runner gets this company and these labels, whatever it says. */
export async function issueTicket(
  db: Db,
  { companyId, labels, capacity }: { companyId: string; labels: string[]; capacity?: number },
): Promise<string> {
  const ticket = newSecret();
  const grant = { company_id: companyId, labels_json: JSON.stringify(labels), capacity };
  await db.deleteFrom("tickets").where("expires_at", "<", now()).execute();
  await db
    .insertInto("tickets")
    .values({ sha256: hashSecret(ticket), ...grant, expires_at: fromNow(TICKET_MS) })
    .execute();
  return ticket;
}

/** Trades a ticket, once, for a lease. */
export function redeemTicket(db: Db, ticketSha256: string, id: string, sha256: string): Promise<Runner | undefined> {
  return db.transaction().execute(async (tx) => {
    const spend = tx.deleteFrom("tickets").where("sha256", "=", ticketSha256).where("expires_at", ">", now());
    const ticket = await spend.returning(["company_id", "labels_json", "capacity"]).executeTakeFirst();
    return ticket && grantLease(tx, id, sha256, { ...ticket, token_id: null });
  });
}

export function findLeaseHolder(db: Db, leaseSha256: string): Promise<Runner | undefined> {
  const held = db.selectFrom("runners").selectAll().where("lease_sha256", "=", leaseSha256);
  return held.where("lease_expires_at", ">", now()).executeTakeFirst();
}

/** Makes a socket its runner's current one. Returns false if the lease has been replaced or revoked. */
export async function openLink(db: Db, leaseSha256: string, link: Partial<Runner>): Promise<boolean> {
  const opened = db.updateTable("runners").set({ ...link, ...renewal() });
  const held = opened.where("lease_sha256", "=", leaseSha256).where("lease_expires_at", "<>", REVOKED);
  return (await held.returning("id").executeTakeFirst()) !== undefined;
}

/** Extends the leases behind these sockets, and returns those that are still current. */
export function renewLinks(db: Db, linkIds: string[]): Promise<Pick<Runner, "link_id" | "token_id">[]> {
  const renewed = db.updateTable("runners").set(renewal()).where("link_id", "in", linkIds);
  return renewed.returning(["link_id", "token_id"]).execute();
}

export async function changeLink(db: Db, linkId: string, change: Partial<Runner>): Promise<void> {
  await db.updateTable("runners").set(change).where("link_id", "=", linkId).execute();
}

/** With `seenAt`, it returns false and does nothing if the lease has been renewed since then. */
export async function revokeLease(db: Db, runnerId: string, seenAt?: string): Promise<boolean> {
  const revoked = db.updateTable("runners").set({ lease_expires_at: REVOKED, link_id: null });
  const one = revoked.where((is) => is.and({ id: runnerId, ...(seenAt && { seen_at: seenAt }) }));
  return (await one.returning("id").executeTakeFirst()) !== undefined;
}

/** The runners that hold a lease, each with the number of its runs, or of one company's. */
export function loadRunners(db: Db, companyId?: string): Promise<LoadedRunner[]> {
  const count = sql<number>`(SELECT count(*) FROM runs WHERE runner_id = runners.id AND ${IS_RUNNING}
    ${companyId ? sql`AND runs.company_id = ${companyId}` : sql``})`;
  return db
    .selectFrom("runners")
    .selectAll()
    .select(count.as("running"))
    .where((is) =>
      is("lease_expires_at", ">", now()).or(is("company_id", "is", null).and("lease_expires_at", "<>", REVOKED)),
    )
    .orderBy("created_at")
    .execute();
}

export const isLinked = ({ link_id, seen_at }: Runner, withinMs = LINK_MS): boolean =>
  link_id !== null && seen_at > fromNow(-withinMs);
export const profileOf = ({ profile_json }: Runner): Partial<Profile> => JSON.parse(profile_json);

export async function listRunners(db: Db, companyId: string): Promise<RunnerView[]> {
  const own = (await loadRunners(db, companyId)).filter((each) => (each.company_id ?? companyId) === companyId);
  return own.map((runner) => {
    const { id, capacity, running, created_at: createdAt, seen_at: seenAt } = runner;
    const { name = id, version = null, facts = {} } = profileOf(runner);
    const isHere = isLinked(runner, runner.company_id === null ? LOCAL_LINK_MS : LINK_MS);
    const state = isHere || runner.state === "mismatched" ? runner.state : "away";
    const labels = JSON.parse(runner.labels_json);
    return { id, name, labels, capacity, running, state, version, facts, createdAt, seenAt };
  });
}
