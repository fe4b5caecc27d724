// One-time codes, and the expiring tokens that they become. The database has their digests, so any replica
// admits them. What a shell lends a browser on a local server holds keys, so it stays in a private file.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { type Home, readState, writePrivate } from "../../host/home.ts";
import type { Shell } from "../../protocol/console.ts";
import { addSession, deleteSessions } from "../../store/company/browser-sessions.ts";
import type { Context } from "../context.ts";

const fileOf = (home: Home, sessionId: string): string => join(home.root, "browsers", `${sessionId}.json`);

export const shellOf = (home: Home, sessionId: string): Shell | undefined => readState(fileOf(home, sessionId));

/** Ends the sessions that have expired, and the one that is named. The values that they held go with them. */
export async function endSessions({ db, home }: Context, sessionId?: string): Promise<void> {
  for (const { id } of await deleteSessions(db, sessionId)) rmSync(fileOf(home, id), { force: true });
}

export async function issueCode(context: Context, tokenId: string | null, shell: Shell | undefined): Promise<string> {
  await endSessions(context);
  const { id, code } = await addSession(context.db, tokenId);
  if (shell) writePrivate(fileOf(context.home, id), JSON.stringify(shell));
  return code;
}
