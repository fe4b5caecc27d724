// The rows of the database. Each table's is in schema/, in the file named after the folder that has its queries.
// Free text is always inside a `*_json` column, where no character needs care.
import type { Kysely, Selectable } from "kysely";
import type { CompanyTables } from "./schema/company.ts";
import type { DecisionTables } from "./schema/decisions.ts";
import type { FleetTables } from "./schema/fleet.ts";
import type { IssueTables } from "./schema/issues.ts";
import type { PeopleTables } from "./schema/people.ts";
import type { RunTables } from "./schema/runs.ts";

export interface Tables extends CompanyTables, DecisionTables, FleetTables, IssueTables, PeopleTables, RunTables {
  schema_version: { version: number };
}

/** The database, or a transaction on it. */
export type Db = Kysely<Tables>;
export type Row<T extends keyof Tables> = Selectable<Tables[T]>;

export const now = (): string => new Date().toISOString();
export const fromNow = (ms: number): string => new Date(Date.now() + ms).toISOString();

export function fromJson<T>(json: string | null | undefined): T | null {
  return JSON.parse(json ?? "null");
}

/** A caller's id as a column value: neither database keeps a NUL or a lone surrogate. */
export const escapeId = (id: string): string => JSON.stringify(id).slice(1, -1);
