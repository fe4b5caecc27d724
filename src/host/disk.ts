import { statfsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { toFailure } from "../protocol/errors.ts";
import { log } from "./log.ts";

const RETRY_MS = 1000;
const NEARLY_FULL_BYTES = 1024 * 1024;
/** Git and tar tell the cause in words alone. A checkout tells none, and removes the file that did not fit. */
const FULL = /no space left on device|out of diskspace|disk quota exceeded|unable to write file [^:]*(error:|$)/i;

/** True if an error met while writing under `folder` is for want of room. */
export function isDiskFull(error: unknown, folder: string): boolean {
  if (FULL.test(toFailure(error).message)) return true;
  try {
    const { blocks, bavail, bsize } = statfsSync(folder);
    return blocks > 0 && bavail * bsize < NEARLY_FULL_BYTES;
  } catch {
    return false;
  }
}

/** Tries `write` again for as long as it meets a full disk. The first try is made even if `signal` has aborted. */
export async function untilRoom<T>(folder: string, signal: AbortSignal, write: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await write();
    } catch (error) {
      if (!isDiskFull(error, folder)) throw error;
      log("The disk is full, so a run waits for room");
      await sleep(RETRY_MS, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }
}
