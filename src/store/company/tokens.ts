// Companies and their tokens. A secret is 256 random bits, so a plain digest is all that it needs.
import { hash, randomBytes } from "node:crypto";
import type { CompanyView, NewToken, TokenView } from "../../protocol/access.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { type Db, escapeId, now } from "../tables.ts";

const COMPANY = ["id", "name", "created_at as createdAt"] as const;
const TOKEN = [...COMPANY, "company_id as companyId", "scope", "revoked_at as revokedAt"] as const;

export const newSecret = (): string => randomBytes(32).toString("base64url");
export const hashSecret = (secret: string): string => hash("sha256", secret);

export function listCompanies(db: Db): Promise<CompanyView[]> {
  return db.selectFrom("companies").select(COMPANY).orderBy("created_at").execute();
}

export async function findCompany(db: Db, name: string): Promise<CompanyView> {
  const company = await db
    .selectFrom("companies")
    .select(COMPANY)
    .where("name", "=", escapeId(name))
    .executeTakeFirst();
  if (company) return company;
  throw new BulldogError("not_found", `There is no company "${name}". List them with \`bulldog company list\`.`);
}

export async function createCompany(db: Db, name: string): Promise<CompanyView> {
  const company = await db
    .insertInto("companies")
    .values({ id: crypto.randomUUID(), name, created_at: now() })
    .onConflict((conflict) => conflict.doNothing())
    .returning(COMPANY)
    .executeTakeFirst();
  if (company) return company;
  throw new BulldogError("wrong_state", `There is already a company "${name}". Choose another name.`);
}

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
