import { BulldogError } from "../protocol/errors.ts";

/** Constraint and data errors, as SQLite and PostgreSQL name them. */
const DATA_ERROR = /^(SQLITE_CONSTRAINT|SQLITE_TOOBIG|2[23]\w{3}$)/;

/** True for an error that the same rows would cause again. Any other may be an outage, and is worth waiting out. */
export function isDataFault(error: unknown): boolean {
  if ([SyntaxError, TypeError, RangeError, BulldogError].some((kind) => error instanceof kind)) return true;
  return DATA_ERROR.test(String((error as { code?: unknown } | undefined)?.code));
}
