// A database serves a team or a local server, and never both: a local server would run every company's issues as
// its own user. One variable names the database for both, so a forgotten BULLDOG_URL is enough to start the wrong one.
import { BulldogError } from "../protocol/errors.ts";
import { claim, release } from "../store/fleet/claims.ts";
import type { Db } from "../store/tables.ts";

const NAME = "database";
const LOCAL_MS = 30_000;
const FOR_GOOD_MS = 1000 * 365 * 86_400_000;

export async function holdForTeam(db: Db): Promise<void> {
  if (await claim(db, NAME, "team", FOR_GOOD_MS)) return;
  throw new BulldogError("server_start_failed", "A local server is using this database. End it with `bulldog stop`.");
}

/** Resolves with the function that lets go. */
export async function holdForLocal(db: Db): Promise<() => Promise<void>> {
  const hold = (): Promise<boolean> => claim(db, NAME, "local", LOCAL_MS);
  if (!(await hold())) {
    const fix = "Set BULLDOG_URL and BULLDOG_TOKEN to reach that server, or unset BULLDOG_DATABASE_URL.";
    throw new BulldogError("server_start_failed", `BULLDOG_DATABASE_URL is a team server's database. ${fix}`);
  }
  const renewal = setInterval(() => hold().catch(() => {}), LOCAL_MS / 4).unref();
  return () => {
    clearInterval(renewal);
    return release(db, NAME, "local");
  };
}
