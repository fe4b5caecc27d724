// Keeps calls to one resource from overlapping, across every process of this account. A call holds a marker beside
// the resource's socket until the server answers it. The marker's name tells one socket from the next, so
// restarting the resource, and nothing less, clears a call that was never answered.
import { existsSync, lstatSync, readlinkSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { identify, isAlive } from "../../host/processes.ts";
import { BulldogError } from "../../protocol/errors.ts";

const RETRY_MS = 20;

/** Checks the socket, and returns the path of its marker. */
export function markerOf(socket: string): string {
  const own = BigInt(process.getuid?.() ?? -1);
  const [stats, folder] = [socket, dirname(socket)].map((path) =>
    lstatSync(path, { bigint: true, throwIfNoEntry: false }),
  );
  const isPrivate = [stats, folder].every((each) => each?.uid === own && (each.mode & 0o077n) === 0n);
  if (stats?.isSocket() && isPrivate && realpathSync(socket) === socket)
    return `${socket}.${stats.ino}-${stats.mtimeNs}.call`;
  throw new BulldogError(
    "mcp_unavailable",
    `The serialResource ${socket} must be a Unix socket with no link in its path, and it and its folder must be private to this account.`,
  );
}

function holderOf(marker: string): string | undefined {
  try {
    return readlinkSync(marker);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
}

function tryTake(marker: string): boolean {
  try {
    // A link is made together with its text, or not at all.
    symlinkSync(JSON.stringify(identify(process.pid)), marker);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}

function isLost(marker: string): boolean {
  const holder = holderOf(marker);
  // Read twice: a holder may have finished and exited in between.
  const hasDied = holder !== undefined && !isAlive(JSON.parse(holder)) && holderOf(marker) === holder;
  return hasDied || existsSync(`${marker}.lost`);
}

/** Waits for the resource. Call what it returns with whether the server answered. */
export async function takeTurn(socket: string, signal: AbortSignal): Promise<(wasAnswered: boolean) => void> {
  for (;;) {
    signal.throwIfAborted();
    const marker = markerOf(socket);
    if (tryTake(marker)) return (wasAnswered) => (wasAnswered ? rmSync(marker) : writeFileSync(`${marker}.lost`, ""));
    if (isLost(marker)) {
      const message = `An earlier call to ${socket} was never answered and may still be running. A person must restart that service, so that it makes a new socket.`;
      throw new BulldogError("serial_resource_blocked", message);
    }
    await sleep(RETRY_MS);
  }
}
