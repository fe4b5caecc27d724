import type { CompanyView } from "../../protocol/access.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { type Db, escapeId, now, type Row } from "../tables.ts";

const COMPANY = ["id", "name", "created_at as createdAt"] as const;

/** The same everywhere, so that a history keeps its ids when it is copied to a team server. */
const DEFAULT_COMPANY_ID = "00000000-0000-4000-8000-000000000001";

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

/** Returns the id of the company of that name, which is made as given if there is none. */
export async function ensureCompany(db: Db, company: Row<"companies">): Promise<string> {
  await db
    .insertInto("companies")
    .values(company)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return (await findCompany(db, company.name)).id;
}

/** Returns the id of the company that a new installation starts with. */
export function ensureDefaultCompany(db: Db): Promise<string> {
  return ensureCompany(db, { id: DEFAULT_COMPANY_ID, name: "default", created_at: now() });
}
