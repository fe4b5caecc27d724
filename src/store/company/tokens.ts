// A company's tokens. A secret is 256 random bits, so a plain digest is all that it needs.
import { hash, randomBytes } from "node:crypto";
import type { NewToken, TokenView } from "../../protocol/access.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { type Db, now } from "../tables.ts";

const TOKEN = [
  "id",
  "name",
  "created_at as createdAt",
  "company_id as companyId",
  "scope",
  "revoked_at as revokedAt",
] as const;

export const newSecret = (): string => randomBytes(32).toString("base64url");
export const hashSecret = (secret: string): string => hash("sha256", secret);

/** This is the only time that the secret, `token`, can be had. */
export async function createToken(
  db: Db,
  companyId: string,
  { name, scope }: NewToken,
): Promise<TokenView & { token: string }> {
  const token = `bulldog_${newSecret()}`;
  const secret_sha256 = hashSecret(token);
  const made = await db
    .insertInto("tokens")
    .values({ id: crypto.randomUUID(), company_id: companyId, name, scope, secret_sha256, created_at: now() })
    .onConflict((conflict) => conflict.doNothing())
    .returning(TOKEN)
    .executeTakeFirst();
  if (made) return { ...made, token };
  throw new BulldogError("wrong_state", `There is already a token "${name}". Revoke it, or choose another name.`);
}

export function listTokens(db: Db, companyId: string): Promise<TokenView[]> {
  return db.selectFrom("tokens").select(TOKEN).where("company_id", "=", companyId).orderBy("created_at").execute();
}

function findLive(db: Db, column: "id" | "secret_sha256", value: string): Promise<TokenView | undefined> {
  return db
    .selectFrom("tokens")
    .select(TOKEN)
    .where(column, "=", value)
    .where("revoked_at", "is", null)
    .executeTakeFirst();
}

/** Neither of these finds a token that has been revoked. */
export const findToken = (db: Db, secret: string): Promise<TokenView | undefined> =>
  findLive(db, "secret_sha256", hashSecret(secret));
export const findTokenById = (db: Db, id: string): Promise<TokenView | undefined> => findLive(db, "id", id);

/** Takes the token's name or id. */
export async function revokeToken(db: Db, companyId: string, name: string): Promise<TokenView> {
  const found = (await listTokens(db, companyId)).find(
    (each) => !each.revokedAt && [each.id, each.name].includes(name),
  );
  if (!found) throw new BulldogError("not_found", `There is no token "${name}" in use. See \`bulldog token list\`.`);
  const revoking = db.updateTable("tokens").set({ revoked_at: now() }).where("id", "=", found.id);
  return revoking.returning(TOKEN).executeTakeFirstOrThrow();
}
