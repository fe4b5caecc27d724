import { type Db, fromNow, now, type Row } from "../tables.ts";
import { hashSecret, newSecret } from "./tokens.ts";

const CODE_MS = 2 * 60_000;
const TOKEN_MS = 24 * 3_600_000;

export async function addSession(db: Db, tokenId: string | null): Promise<{ id: string; code: string }> {
  const [id, code] = [crypto.randomUUID(), newSecret()];
  await db
    .insertInto("browser_sessions")
    .values({ id, token_id: tokenId, kind: "code", secret_sha256: hashSecret(code), expires_at: fromNow(CODE_MS) })
    .execute();
  return { id, code };
}

export function findSession(db: Db, secret: string): Promise<Row<"browser_sessions"> | undefined> {
  return db
    .selectFrom("browser_sessions")
    .selectAll()
    .where("secret_sha256", "=", hashSecret(secret))
    .executeTakeFirst();
}

/** Of several who bring one code, only the first gets a token. */
export async function exchangeCode(db: Db, code: string): Promise<{ token: string; expiresAt: string } | undefined> {
  const token = newSecret();
  const session = await db
    .updateTable("browser_sessions")
    .set({ kind: "token", secret_sha256: hashSecret(token), expires_at: fromNow(TOKEN_MS) })
    .where("secret_sha256", "=", hashSecret(code))
    .returning("expires_at")
    .executeTakeFirst();
  return session && { token, expiresAt: session.expires_at };
}

/** Deletes those that have expired, and the one that is named. */
export function deleteSessions(db: Db, id = ""): Promise<{ id: string }[]> {
  return db
    .deleteFrom("browser_sessions")
    .where((is) => is("id", "=", id).or("expires_at", "<=", now()))
    .returning("id")
    .execute();
}
