// Frees the disk of campaigns that cannot be resumed. Their reports stay.
import { existsSync, readdirSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { BulldogClient } from "../client/client.ts";
import { type Home, readState } from "../host/home.ts";
import { tryLock } from "../host/sqlite.ts";
import { isTerminal } from "../protocol/authority.ts";
import type { Saved, State } from "./campaign.ts";

function foldersIn(folder: string): string[] {
  const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  return entries.filter((each) => each.isDirectory()).map(({ name }) => join(folder, name));
}

/** A trial that is still open needs its project. So may one that this server does not know. */
async function hasEnded(client: BulldogClient, record: string): Promise<boolean> {
  const { issueId, isFinal } = readState<Saved>(record) ?? {};
  if (isFinal || !issueId) return true;
  const issue = await client.getIssue(issueId).catch(() => undefined);
  return issue !== undefined && isTerminal(issue.status);
}

/** Removes the records and projects of each campaign that was finished or replaced. Returns how many there were. */
export async function sweepCampaigns(home: Home, client: BulldogClient, olderThanMs: number): Promise<number> {
  let swept = 0;
  for (const suite of foldersIn(join(home.root, "evals"))) {
    if (!tryLock(join(suite, "lock"))) continue;
    const state = readState<State>(join(suite, "state.json"));
    for (const folder of foldersIn(suite)) {
      const isResumable = state && !state.isFinished && folder === join(suite, state.id);
      if (isResumable || Date.now() - statSync(folder).mtimeMs < olderThanMs) continue;
      const paths = readdirSync(folder).flatMap((name) => (name.startsWith("report.") ? [] : join(folder, name)));
      const ended = await Promise.all(paths.map((path) => !path.endsWith(".json") || hasEnded(client, path)));
      if (paths.length === 0 || ended.includes(false)) continue;
      for (const path of paths) await rm(path, { recursive: true, force: true });
      swept += 1;
    }
  }
  return swept;
}
