// One-time codes, and the expiring tokens that they become. Each is a private file named by its digest,
// so a session outlives a restart of the server and the secret itself is never stored.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type Home, readState, writePrivate } from "../host/home.ts";
import type { Shell } from "../protocol/console.ts";
import { newSecret } from "./tickets.ts";

const LIFETIMES_MS = { code: 2 * 60_000, token: 24 * 3_600_000 };
type Kind = keyof typeof LIFETIMES_MS;

export interface Grant extends Shell {
  expiresAt: string;
}

const folderOf = (home: Home): string => join(home.root, "browsers");
const fileOf = (home: Home, kind: Kind, secret: string): string =>
  join(folderOf(home), `${kind}-${createHash("sha256").update(secret).digest("hex")}.json`);

/** An expired grant is deleted, and with it the values that it held. */
function readLive(path: string): Grant | undefined {
  const grant = readState<Grant>(path);
  if (!grant || Date.parse(grant.expiresAt) > Date.now()) return grant;
  rmSync(path, { force: true });
  return undefined;
}

export function sweepGrants(home: Home): void {
  const folder = folderOf(home);
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    if (name.endsWith(".json")) readLive(join(folder, name));
  }
}

export function issueGrant(home: Home, kind: Kind, shell: Shell): { secret: string; expiresAt: string } {
  const secret = newSecret();
  const expiresAt = new Date(Date.now() + LIFETIMES_MS[kind]).toISOString();
  sweepGrants(home);
  writePrivate(fileOf(home, kind, secret), JSON.stringify({ ...shell, expiresAt }));
  return { secret, expiresAt };
}

export function findGrant(home: Home, kind: Kind, secret: string): Grant | undefined {
  return readLive(fileOf(home, kind, secret));
}

export function revokeGrant(home: Home, kind: Kind, secret: string): void {
  rmSync(fileOf(home, kind, secret), { force: true });
}
